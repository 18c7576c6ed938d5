package api

// Capacity is the room on the cluster for one profile, if it had it to itself.
type Capacity struct {
	Profile string `json:"profile"`
	Default bool   `json:"default,omitempty" doc:"It is the hub's default_profile."`
	Total   int    `json:"total" doc:"How many of its sandboxes fit in all."`
	Free    int    `json:"free" doc:"How many more fit now."`
	LimitBy string `json:"limitBy,omitempty" doc:"What runs out first."`
	Problem string `json:"problem,omitempty" doc:"Why none can ever start."`
}

// Stats is what a sandbox uses, as its node measures it.
type Stats struct {
	CPUSeconds  float64 `json:"cpuSeconds" doc:"Since it started."`
	MemoryBytes int64   `json:"memoryBytes"`
}

// Survey describes a sandbox's node, and listeners that stay up there for a
// minute. Each answers a TCP connection with Token.
type Survey struct {
	Kernel  string   `json:"kernel"`
	BootID  string   `json:"bootId"`
	Token   string   `json:"token"`
	Host    []string `json:"host" doc:"A service of the node, at each of its addresses."`
	Outside string   `json:"outside" doc:"A public address beyond the node."`
	Name    string   `json:"name" doc:"A name that the node's resolver knows."`

	VM *VMSurvey `json:"vm,omitempty" doc:"Set if the sandbox is a virtual machine."`
}

// VMSurvey is what a node knows of a sandbox's virtual machine.
type VMSurvey struct {
	Shortcomings []string `json:"shortcomings" doc:"The guards that it lacks."`
}
