package sandbox

import "context"

// A NodeLister is a Runner that can describe its nodes.
type NodeLister interface {
	// Nodes returns them by name, each with those of the images that it lacks.
	// One that does not answer delays that by a few seconds, and is no error.
	Nodes(ctx context.Context, images []string) ([]Node, error)
}

// A NodeState appears in the API, so its values never change.
type NodeState string

// The states. A node has the first that applies.
const (
	NodeRevoked    NodeState = "revoked"
	NodeDown       NodeState = "down"
	NodeNoDocker   NodeState = "no-docker"
	NodeNoAgent    NodeState = "no-agent"
	NodeDraining   NodeState = "draining"
	NodeIneligible NodeState = "ineligible"
	NodeReady      NodeState = "ready"
)

// A Node is one machine that runs sandboxes.
type Node struct {
	Name      string
	State     NodeState
	Problem   string // a sentence, unless it is ready
	Spot      bool
	Runtimes  []string // as runtime_class names them
	Sandboxes int      // of this hub

	MilliCPU, MilliCPUReserved  int64
	MemoryBytes, MemoryReserved int64

	NodeHealth
}

// NodeHealth is what only a node's agent knows.
type NodeHealth struct {
	DiskBytes     int64    `json:"diskBytes"`
	DiskFreeBytes int64    `json:"diskFreeBytes"`
	LacksImages   []string `json:"lacksImages"`
}
