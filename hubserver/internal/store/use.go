package store

import "time"

// A Kind is what a sandbox runs.
type Kind string

// The kinds.
const (
	SeatKind    Kind = "" // a profile's app, or a terminal
	KernelKind  Kind = "kernel"
	JobKind     Kind = "job"
	InstallKind Kind = "install"
)

// Use is what a sandbox is for, if not for a seat.
type Use struct {
	Kind     Kind   `json:"kind,omitempty"`
	User     string `json:"user,omitempty"`
	Notebook string `json:"notebook,omitempty"`
	ForJob   bool   `json:"forJob,omitempty"` // it installs a job's packages
	Shared   bool   `json:"shared,omitempty"` // it is the one kernel of its profile

	Environment string   `json:"environment,omitempty"` // a digest
	Packages    []string `json:"packages,omitempty"`    // what that was made from
	Workspace   string   `json:"workspace,omitempty"`   // the name of the files that it carries on

	Command []string      `json:"command,omitempty"` // a job's
	Limit   time.Duration `json:"limit,omitempty"`   // on its life

	// Lifetime is the longest max_lifetime that an edit has given it, if one has.
	Lifetime time.Duration `json:"lifetime,omitempty"`
}

// Pooled reports whether the sandbox is, or ended as, a member of the warm pool.
func (b *Sandbox) Pooled() bool { return b.Workshop == "" && b.Use.User == "" && !b.Use.Shared }
