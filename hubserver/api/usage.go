package api

import "time"

// The kinds of usage.
const (
	UsageInteractive = "interactive" // seats, kernels and installs
	UsageScheduled   = "scheduled"   // jobs
	UsagePool        = "pool"        // waiting in the warm pool
)

// Usage is what sandboxes cost within a window.
type Usage struct {
	Since     time.Time          `json:"since"`
	Until     time.Time          `json:"until"`
	Spend     float64            `json:"spend"`
	ByKind    map[string]float64 `json:"byKind" doc:"interactive, scheduled and pool."`
	Days      []UsageDay         `json:"days" nullable:"false"`
	Limit     *float64           `json:"limit" doc:"The hub's spend_limit, for 30 days."`
	Alert     *string            `json:"alert" doc:"Set while the hub is over it. Nothing is stopped."`
	Sessions  []Session          `json:"sessions" nullable:"false" doc:"Newest first."`
	Truncated bool               `json:"truncated" doc:"There are more sessions. The CSV has all."`
}

// UsageDay is the spend of one day in UTC.
type UsageDay struct {
	Date   string             `json:"date"`
	ByKind map[string]float64 `json:"byKind"`
}

// Session is a sandbox's time in the pool or with its user, as far as it lies in the window.
type Session struct {
	Sandbox        string     `json:"sandbox"`
	Kind           string     `json:"kind" enum:"interactive,scheduled,pool"`
	User           string     `json:"user" doc:"For a workshop, the seat's name."`
	NotebookID     string     `json:"notebookId"`
	Workshop       string     `json:"workshop"`
	Profile        string     `json:"profile"`
	ProfileVersion string     `json:"profileVersion"`
	StartedAt      time.Time  `json:"startedAt"`
	EndedAt        *time.Time `json:"endedAt"`
	Seconds        float64    `json:"seconds"`
	Cost           float64    `json:"cost"`
}
