package sandbox

// Terms are what a runner can do, and what it accepts. They follow from its
// settings alone, so a config file can be checked where no runner could start.
type Terms interface {
	Abilities() Abilities

	// Accept returns the runtime class of sandboxes of this shape, or why the runner could never start one.
	Accept(shape Spec) (class string, refusals []Refusal)
}

// Abilities hold for all of a runner's sandboxes. The zero value is a runner that isolates nothing.
type Abilities struct {
	Isolates       bool   // it enforces limits and egress, and keeps sandboxes from the hub's files
	SharedKernel   bool   // some sandboxes may share their node's kernel
	DefaultRuntime string // a runtime class
}

// A Refusal is what a runner has against one field of a profile.
type Refusal struct {
	Field  string
	Reason string // goes on from the field's name, and ends with the fix
}
