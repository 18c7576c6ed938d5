// Package orders carries what Nomad cannot from the hub to the runtime wrapper.
package orders

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/inner"
)

// Variable is the one reserved variable, which holds the encoded Orders.
const Variable = "SANDHUB_ORDERS"

// EnvironmentMount is where a sandbox finds its environment.
const EnvironmentMount = "/opt/sandhub-environment"

// StateDir holds the files that the node's agent has for sandboxes.
const StateDir = "/var/lib/sandhub-node"

// InnerSource is the inner agent, which every sandbox has at inner.Program. It is no
// part of the orders, so that hubs and nodes can be upgraded in either order.
const InnerSource = StateDir + "/" + inner.Name

// IdleCommand is for a sandbox with no app, and needs only sh. A shell reaps orphans while
// it waits for a child, and a child that has stopped itself costs nothing.
var IdleCommand = []string{"sh", "-c", `while :; do sh -c 'kill -STOP $$'; done`}

// Orders are the settings of one sandbox that the wrapper applies. The user's
// text is here because Nomad interpolates args and env, and has no escape.
type Orders struct {
	MilliCPU    int64             `json:"milliCPU"`
	MemoryBytes int64             `json:"memoryBytes"`
	Pids        int64             `json:"pids,omitempty"`
	Command     []string          `json:"command"`
	Env         map[string]string `json:"env,omitempty"`

	// Bytes a second. While they are unset they are left out, and an older node takes the orders.
	NetworkBandwidth int64 `json:"networkBandwidth,omitempty"`
	DiskBandwidth    int64 `json:"diskBandwidth,omitempty"`

	// Scratch lists the tmpfs mounts in which the user may write and run files.
	Scratch []string `json:"scratch,omitempty"`

	// Environment is the digest of the one host folder that is mounted.
	Environment string `json:"environment,omitempty"`

	// Egress is for the node agent, which reads it from the container.
	Egress   egress.Policy `json:"egress,omitzero"`
	Resolver netip.Addr    `json:"resolver,omitzero"`
}

// Encode returns a value for Variable, in which Nomad finds nothing to replace.
func (o Orders) Encode() string {
	data, _ := json.Marshal(o) // strings and numbers always encode
	return base64.StdEncoding.EncodeToString(data)
}

// Find returns the orders in a container's environment.
func Find(environ []string) (Orders, error) {
	for _, entry := range slices.Backward(environ) {
		if encoded, ok := strings.CutPrefix(entry, Variable+"="); ok {
			return decode(encoded)
		}
	}
	return Orders{}, errors.New(Variable + " is not set: this runtime only starts sandboxes that a hub submitted")
}

func decode(encoded string) (Orders, error) {
	decoder := json.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	decoder.DisallowUnknownFields() // an order that is not understood may be a limit
	var o Orders
	if err := decoder.Decode(&o); err != nil {
		return Orders{}, fmt.Errorf("%s cannot be read (%w): run the same release of sandhub on the hub and this node", Variable, err)
	}
	if o.MilliCPU <= 0 || o.MemoryBytes <= 0 || len(o.Command) == 0 {
		return Orders{}, errors.New(Variable + " lacks a CPU limit, a memory limit or a command")
	}
	if o.NetworkBandwidth < 0 || o.DiskBandwidth < 0 {
		return Orders{}, errors.New(Variable + " has a negative bandwidth")
	}
	return o, nil
}

// Environ returns the environment that the sandbox's processes get, given the
// one that Nomad and Docker put together.
func (o Orders) Environ(inherited []string) []string {
	var environ []string
	for _, entry := range inherited {
		name, _, _ := strings.Cut(entry, "=")
		if _, replaced := o.Env[name]; !replaced && !Withheld(name) {
			environ = append(environ, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		environ = append(environ, name+"="+o.Env[name])
	}
	return environ
}

// Withheld reports whether a sandbox must not inherit the variable.
func Withheld(name string) bool {
	return name == Variable || strings.HasPrefix(name, "NOMAD_")
}
