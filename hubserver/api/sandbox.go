package api

import "time"

// State is a sandbox's place in its life cycle.
type State string

// The states, in order.
const (
	StateQueued   State = "queued"
	StateStarting State = "starting"
	StateRunning  State = "running"
	StateStopping State = "stopping"
	StateEnded    State = "ended"
)

// Sandbox is one instance of a profile.
type Sandbox struct {
	ID          string     `json:"id"`
	Owner       string     `json:"owner" doc:"The name of its seat, or the user whom it serves."`
	Kind        string     `json:"kind" enum:"seat,kernel,job,install"`
	Notebook    string     `json:"notebook,omitempty"`
	Workshop    string     `json:"workshop"`
	Pooled      bool       `json:"pooled,omitempty" doc:"It waits in the warm pool, and its owner is the name that a seat will take."`
	State       State      `json:"state" enum:"queued,starting,running,stopping,ended"`
	Profile     string     `json:"profile" doc:"The profile's name."`
	StartedWith Profile    `json:"startedWith" doc:"The profile as it was when the sandbox started."`
	Drift       *string    `json:"drift" doc:"How the profile has changed since, or null. A restart applies it."`
	Node        string     `json:"node,omitempty"`
	WaitingFor  string     `json:"waitingFor,omitempty" doc:"What the cluster lacks for a queued sandbox, such as memory."`
	Outage      string     `json:"outage,omitempty" doc:"Why a queued sandbox cannot be handed to the cluster for now."`
	Refused     []string   `json:"refused,omitempty" doc:"The latest destinations that its egress did not allow."`
	ActiveAt    *time.Time `json:"activeAt" doc:"When it was last in use."`
	CreatedAt   time.Time  `json:"createdAt"`
	EndedAt     *time.Time `json:"endedAt"`
	Reason      *Reason    `json:"reason" doc:"Why it is stopping or has ended."`

	Credential *StorageCredential `json:"credential,omitempty"`
}

// Reason says why a sandbox ended.
type Reason struct {
	Cause    string `json:"cause" doc:"A fixed word, such as exited, out-of-memory or restarted."`
	Detail   string `json:"detail" doc:"The cause in full."`
	ExitCode *int   `json:"exitCode,omitempty"`
	Output   string `json:"output,omitempty" doc:"The end of the output of a command that failed."`
	Unsaved  string `json:"unsaved,omitempty" doc:"Set if a job's output is missing, and not merely empty."`
}

// List is the body of every answer that is a list.
type List[T any] struct {
	Items []T `json:"items" nullable:"false"`
}
