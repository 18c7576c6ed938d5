package sandbox

import (
	"maps"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/internal/definition/egress"
)

// A Spec is everything that a runner needs to start one sandbox. All of its
// text is the user's, and reaches the sandbox unchanged.
type Spec struct {
	ID    string // lower-case letters and digits, never used twice
	Owner string // a label for people who look at the cluster

	Image        string
	RuntimeClass string // kata, gvisor or runc; empty for the runner's default
	WorkDir      string // empty for the image's
	User         string // Root, a number above 0, or empty for the image's unless that is root
	Limits       Limits
	Egress       egress.Policy

	GPU     bool
	GPUType string // such as nvidia-l4; empty for any
	Spot    bool   // only on nodes marked as spot; otherwise never on those

	// Background marks one that nobody waits for. Others get room before it.
	Background bool

	// Port is where the app listens, or 0 if there is no app.
	Port int

	// Headless marks a kernel or a job. It has no app, and may listen on any port
	// at {host}. A runner can give it Unix sockets instead: {host} is then a path,
	// to which "-" and the port are added, and {gateway} may be the path of a socket.
	Headless bool

	// Environment, if set, is given to the sandbox at {environment}, read-only.
	Environment *Environment

	// Command replaces the image's entry point and command. If it is empty, an
	// app runs the image's own, and a sandbox with no app idles.
	Command []string

	Env map[string]string

	// AddressEnv holds variables that depend on addresses which only the runner
	// knows: each of the Places, such as {host}, is replaced in their values.
	AddressEnv map[string]string
}

// Root is the User who may install packages. It has no say over the network or mounts.
const Root = "root"

// ValidID reports whether id can be a Spec's.
func ValidID(id string) bool {
	return id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// An Environment is a folder of installed packages.
type Environment struct {
	Digest  string // 64 hexadecimal digits
	Archive string // a tar file on the hub's machine, for a runner that lacks the folder
}

// Limits are hard caps, on runners that can enforce them.
type Limits struct {
	MilliCPU        int64
	MilliCPUReserve int64 // what the scheduler sets aside
	MemoryBytes     int64
	DiskBytes       int64 // 0 for a read-only root
	Pids            int64

	// Bytes a second, each way, or 0 for no cap.
	NetworkBandwidth int64
	DiskBandwidth    int64
}

// Places are what only a runner knows of a sandbox.
type Places struct {
	// Host and Port are where its app listens. A runner that has no port of the Spec's
	// number to spare passes another, and maps the one to the other in Dial.
	Host string
	Port int

	Gateway     string // the hub's URL
	Environment string // the folder of its packages
	Temp        string // a folder of its own that it can write in
}

// Bind returns a sandbox's command and variables.
func (s Spec) Bind(at Places) (command []string, env map[string]string) {
	number := strconv.Itoa(at.Port)
	for _, arg := range s.Command {
		command = append(command, strings.ReplaceAll(arg, "{port}", number))
	}
	env = make(map[string]string, len(s.Env)+len(s.AddressEnv)+1)
	maps.Copy(env, s.Env)
	address := strings.NewReplacer("{host}", at.Host, "{port}", number, "{gateway}", at.Gateway, "{environment}", at.Environment, "{temp}", at.Temp)
	for name, value := range s.AddressEnv {
		env[name] = address.Replace(value)
	}
	if s.Port != 0 {
		env["PORT"] = number
	}
	return command, env
}
