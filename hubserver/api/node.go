package api

// Node is one machine of the cluster.
type Node struct {
	Name     string   `json:"name"`
	State    string   `json:"state" enum:"ready,down,no-agent,no-docker,draining,ineligible,revoked" doc:"Only one that is ready takes sandboxes."`
	Problem  string   `json:"problem,omitempty" doc:"Why it is not ready."`
	Spot     bool     `json:"spot,omitempty"`
	Runtimes []string `json:"runtimes" nullable:"false" doc:"The values of runtime_class that it can run."`

	LacksDefaultRuntime bool `json:"lacksDefaultRuntime,omitempty" doc:"The hub's own runtime_class is not among them."`

	Sandboxes int `json:"sandboxes" doc:"How many of this hub's it has."`

	CPU            float64 `json:"cpu" doc:"The cores that can be reserved."`
	CPUReserved    float64 `json:"cpuReserved"`
	MemoryBytes    int64   `json:"memoryBytes" doc:"What can be reserved."`
	MemoryReserved int64   `json:"memoryReservedBytes"`

	DiskBytes     int64    `json:"diskBytes,omitempty" doc:"Of Docker's data. It and what follows need the node's agent."`
	DiskFreeBytes int64    `json:"diskFreeBytes,omitempty"`
	LacksImages   []string `json:"lacksImages,omitempty" doc:"Those of the hub's profiles that it has yet to get."`
}

// NodeReady is the State of a Node that takes sandboxes.
const NodeReady = "ready"
