package sandbox

import (
	"context"
	"net/netip"
)

// A RoomCounter is a Runner that keeps an account of what its sandboxes reserve.
type RoomCounter interface {
	// Room counts the sandboxes of one shape that fit. The error is a *Failure
	// if none could until a node is added or mended.
	Room(ctx context.Context, spec Spec) (Room, error)
}

// An ImageFinder is a Runner that can tell when an image's name has moved on.
type ImageFinder interface {
	// ImageID returns the id of the image that a new sandbox would start from now.
	ImageID(ctx context.Context, name string) (string, error)
}

// A Surveyor is a Runner whose isolation the doctor can test.
type Surveyor interface {
	// Survey describes a running sandbox's node, and sets up listeners there that
	// the sandbox should be unable to reach. They last for a minute.
	Survey(ctx context.Context, id string) (Survey, error)
}

// Room is the space on a cluster for sandboxes of one shape.
type Room struct {
	Total   int    // if the cluster ran no sandbox of this hub
	Free    int    // now
	LimitBy string // what runs out first: "memory", "CPU" or "GPU"
}

// A Survey is what the doctor needs to know from outside a sandbox. Each
// listener answers a TCP connection with Token, and closes it.
type Survey struct {
	Kernel string `json:"kernel"` // the node's `uname -r`
	BootID string `json:"bootId"` // its /proc/sys/kernel/random/boot_id

	Token   string           `json:"token"`
	Host    []netip.AddrPort `json:"host"`    // a service of the node, at each of its addresses
	Outside netip.AddrPort   `json:"outside"` // a public address beyond the node, which "full" would reach

	// Name has an address in the node's resolver, for sandboxes that may use that.
	Name string `json:"name"`

	VM *VMSurvey `json:"vm,omitempty"` // if the sandbox is a virtual machine
}

// A VMSurvey is what a node knows of a sandbox's virtual machine.
type VMSurvey struct {
	// Shortcomings are the guards that it lacks, each as a clause.
	Shortcomings []string `json:"shortcomings"`
}

// ProbeImage names an image that each node makes by itself. It holds only the
// node's own sandhub binary, as /sandhub.
const ProbeImage = "localhost/sandhub-probe"

// ProbeNodeVariable, in the Env of a sandbox of ProbeImage, names the only node that may run it.
const ProbeNodeVariable = "DOCTOR_NODE"
