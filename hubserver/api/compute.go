package api

import (
	"encoding/json"
	"time"
)

// Menu is the profiles that a caller may use for notebooks and jobs.
type Menu struct {
	Default        string        `json:"default" doc:"The profile of a notebook that names none."`
	MaxCostPerHour *float64      `json:"maxCostPerHour"`
	Profiles       []MenuProfile `json:"profiles" nullable:"false"`
	Notes          []string      `json:"notes,omitempty" doc:"What this hub cannot guarantee."`
}

// MenuProfile is a profile with its defaults filled in. Fields that it hides are absent.
type MenuProfile struct {
	Name          string    `json:"name"`
	Version       string    `json:"version"`
	CostPerHour   float64   `json:"costPerHour"`
	CPU           *string   `json:"cpu,omitempty"`
	Memory        *string   `json:"memory,omitempty"`
	Disk          *string   `json:"disk,omitempty"`
	GPU           *int64    `json:"gpu,omitempty"`
	GPUType       *string   `json:"gpuType,omitempty"`
	Image         *string   `json:"image,omitempty"`
	IdleTimeout   *float64  `json:"idleTimeout,omitempty"`
	MaxRuntime    *float64  `json:"maxRuntime,omitempty"`
	Egress        *[]string `json:"egress,omitempty"`
	AllowedGroups *[]string `json:"allowedGroups,omitempty"`
	Spot          *bool     `json:"spot,omitempty"`
	WarmPoolSize  *int      `json:"warmPoolSize,omitempty"`
	RuntimeClass  *string   `json:"runtimeClass,omitempty"`
	Pids          *int64    `json:"pids,omitempty"`
	Shared        bool      `json:"shared" doc:"All of its notebooks share one interpreter. This is never hidden."`
	Notes         []string  `json:"notes,omitempty"`

	NetworkBandwidth *string `json:"networkBandwidth,omitempty" doc:"The cap each way: a size a second, such as 10Mi, or bits a second, such as 100Mbit."`
	DiskBandwidth    *string `json:"diskBandwidth,omitempty" doc:"The cap for reads and for writes, spelled as networkBandwidth is."`
}

// NotebookSpec changes a notebook. A field that is left out stays as it is.
type NotebookSpec struct {
	Profile   *string           `json:"profile,omitempty" doc:"Default: the menu's."`
	Packages  *[]string         `json:"packages,omitempty" doc:"Python requirements, such as polars>=1."`
	Editors   *[]string         `json:"editors,omitempty" doc:"Only the owner can change them."`
	Owner     *string           `json:"owner,omitempty" doc:"Default: the caller. Only the hub's own token can set it."`
	Workspace *bool             `json:"workspace,omitempty" doc:"Carry the working folder from one kernel to the next."`
	Metadata  *NotebookMetadata `json:"metadata,omitempty"`
}

// NotebookMetadata is what the hub reads of a notebook's own metadata.
type NotebookMetadata struct {
	IdleTimeout float64 `json:"idle_timeout,omitempty" doc:"Seconds. It can shorten the profile's, and never extend it."`
}

// UnmarshalJSON passes over the keys that other tools keep there.
func (m *NotebookMetadata) UnmarshalJSON(data []byte) error {
	type lenient NotebookMetadata
	return json.Unmarshal(data, (*lenient)(m))
}

// Notebook is a named user of compute, with at most one kernel.
type Notebook struct {
	ID        string           `json:"id"`
	Owner     string           `json:"owner"`
	Editors   []string         `json:"editors" nullable:"false"`
	Packages  []string         `json:"packages" nullable:"false"`
	Workspace bool             `json:"workspace"`
	Metadata  NotebookMetadata `json:"metadata"`

	Profile        MenuProfile `json:"profile" doc:"As it is now."`
	ProfileVersion string      `json:"profileVersion"`
	IdleTimeout    float64     `json:"idleTimeout,omitempty" doc:"The one in force, in seconds."`
	Unavailable    *string     `json:"unavailable" doc:"Why no kernel can be started on the profile, or null."`

	Status        string       `json:"status" enum:"idle,running" doc:"Whether it has a kernel."`
	Sandbox       string       `json:"sandbox,omitempty"`
	StartedWith   *MenuProfile `json:"startedWith,omitempty"`
	UptimeSeconds *float64     `json:"uptimeSeconds,omitempty"`
	Drift         *string      `json:"drift" doc:"What a restart would change, or null."`
	Environment   string       `json:"environment,omitempty" doc:"The digest of the kernel's packages."`
	Lock          string       `json:"lock,omitempty" doc:"The exact versions in it."`

	Credential *StorageCredential `json:"credential,omitempty"`
	Copy       *WorkspaceCopy     `json:"copy,omitempty" doc:"The hub's copy of its workspace, if it has one."`
}

// WorkspaceCopy tells how the last save of a notebook's working folder went.
type WorkspaceCopy struct {
	Saving  bool       `json:"saving,omitempty" doc:"A kernel is stopping, and its files are not safe yet."`
	SavedAt *time.Time `json:"savedAt,omitempty"`
	Unsaved string     `json:"unsaved,omitempty" doc:"What the copy lacks of the last kernel's files, and why."`
}

// Cell is code to run.
type Cell struct {
	Code string `json:"code"`
	ID   string `json:"cell,omitempty" doc:"Its name in the records of its queries. Default: a new one."`
}

// Output is one line of the answer to a Cell: one of Jupyter's messages, by its
// own names, or the last line, whose type is "done".
type Output struct {
	Type string `json:"type" enum:"stream,display_data,update_display_data,execute_result,clear_output,error,done"`

	Name string `json:"name,omitempty" doc:"stdout or stderr."`
	Text string `json:"text,omitempty"`

	Data      map[string]json.RawMessage `json:"data,omitempty" doc:"By media type. An image is in base64."`
	Metadata  json.RawMessage            `json:"metadata,omitempty"`
	Transient json.RawMessage            `json:"transient,omitempty"`

	ErrorName  string   `json:"ename,omitempty"`
	ErrorValue string   `json:"evalue,omitempty"`
	Traceback  []string `json:"traceback,omitempty"`

	ExecutionCount int    `json:"execution_count,omitempty"`
	Status         string `json:"status,omitempty" enum:"ok,error,aborted" doc:"In the last line."`
	Cell           string `json:"cell,omitempty" doc:"In the last line: its name in the records of its queries."`
}

// JobSpec asks for a batch job. It has Code or a Command.
type JobSpec struct {
	Code     string          `json:"code,omitempty" doc:"Python."`
	Command  []string        `json:"command,omitempty"`
	Inputs   json.RawMessage `json:"inputs,omitempty" doc:"Any JSON, given on standard input. At most 96 KiB with the code."`
	Notebook string          `json:"notebook,omitempty" doc:"Gives the default profile and packages, and bears the cost."`
	Profile  string          `json:"profile,omitempty"`
	Packages []string        `json:"packages,omitempty"`
	Timeout  float64         `json:"timeout,omitempty" doc:"Seconds. It can shorten max_runtime, and never extend it."`
}

// Job is one run in a sandbox of its own.
type Job struct {
	ID        string     `json:"id"`
	User      string     `json:"user"`
	Notebook  string     `json:"notebook,omitempty"`
	Profile   string     `json:"profile"`
	State     State      `json:"state" enum:"queued,starting,running,stopping,ended"`
	Sandbox   string     `json:"sandbox,omitempty"`
	CreatedAt time.Time  `json:"createdAt"`
	EndedAt   *time.Time `json:"endedAt"`
	ExitCode  *int       `json:"exitCode" doc:"Null unless its command ended by itself."`
	Output    string     `json:"output" doc:"The last 64 KiB of standard output and error, once it has ended."`
	Reason    *Reason    `json:"reason"`

	Credential *StorageCredential `json:"credential,omitempty" doc:"Once it has ended."`
}
