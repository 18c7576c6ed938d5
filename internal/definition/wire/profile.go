// Package wire holds the definitions as JSON carries them. It imports nothing of
// the project, so that hubserver/api can publish these types and stay light.
package wire

// ProfileSpec is a profile as it was written. A nil field takes its default.
// Sizes are Kubernetes quantities, and durations are seconds.
type ProfileSpec struct {
	CPU           *string           `json:"cpu" doc:"The cap, in cores. Default 1."`
	CPUReserve    *string           `json:"cpuReserve" doc:"What the scheduler sets aside. Default: the cap."`
	Memory        *string           `json:"memory" doc:"The cap, never oversubscribed. Default 1Gi."`
	Disk          *string           `json:"disk" doc:"Makes the root writable up to this size. Default: a read-only root."`
	Pids          *int64            `json:"pids" doc:"The most processes and threads. Default 512."`
	GPU           *int64            `json:"gpu" doc:"0 or 1."`
	GPUType       *string           `json:"gpuType" doc:"Such as nvidia-l4. Default: any."`
	Image         *string           `json:"image" doc:"A Docker image reference."`
	Env           map[string]string `json:"env" doc:"Environment variables."`
	WorkDir       *string           `json:"workDir" doc:"The working folder and $HOME. Default: the image's."`
	App           *App              `json:"app" doc:"The web app to run. Default: a terminal."`
	IdleTimeout   *float64          `json:"idleTimeout" doc:"Seconds without activity before the sandbox is stopped."`
	MaxRuntime    *float64          `json:"maxRuntime" doc:"Seconds that one cell or job may run."`
	MaxLifetime   *float64          `json:"maxLifetime" doc:"Seconds that a sandbox may live."`
	Egress        []string          `json:"egress" doc:"none (the default), full, or host names and CIDRs."`
	AllowedGroups []string          `json:"allowedGroups" doc:"Who may use the profile. Default: everyone."`
	Spot          *bool             `json:"spot" doc:"Run on nodes marked as spot."`
	RuntimeClass  *string           `json:"runtimeClass" doc:"kata, gvisor or runc. Default: the hub's."`
	WarmPoolSize  *int64            `json:"warmPoolSize" doc:"How many sandboxes to keep ready."`
	Shared        *bool             `json:"shared" doc:"Put all of the profile's notebooks into one interpreter."`
	Hidden        []string          `json:"hidden" doc:"Fields that users are not shown."`

	// From here on, fields are left out while unset, since an older hub refuses a field that it does not know.
	NetworkBandwidth *string `json:"networkBandwidth,omitempty" doc:"The cap, in bytes a second each way, such as 10Mi. Default: none."`
	DiskBandwidth    *string `json:"diskBandwidth,omitempty" doc:"The cap, in bytes a second each way, such as 50Mi. Default: none."`

	Tools []string `json:"tools,omitempty" doc:"Any of terminal, ports and files. Default: all three if there is no app, and else none."`
	User  *string  `json:"user,omitempty" doc:"root, or a user's number. Default: the image's user, or 1000 in place of root."`
}

// App is the web app that a profile runs.
type App struct {
	Command     []string `json:"command" doc:"{port} and {prefix} are replaced. Default: the image's own."`
	Port        *int64   `json:"port" doc:"Where the app listens. Default 8888."`
	ReadyPath   *string  `json:"readyPath" doc:"A path under the prefix that answers 2xx or 3xx once the app is ready. Default: any status below 500 at the prefix."`
	StartPath   *string  `json:"startPath" doc:"Where a participant lands, under the prefix."`
	StripPrefix *bool    `json:"stripPrefix" doc:"Remove /user/<seat> from paths before the app sees them."`
}

// Profile is a named ProfileSpec, as the hub holds it.
type Profile struct {
	Name string `json:"name"`
	ProfileSpec
	Version     string  `json:"version" doc:"A hash of the fields that shape a sandbox."`
	CostPerHour float64 `json:"costPerHour,omitempty" doc:"At the hub's cost_rates."`
	Unavailable string  `json:"unavailable,omitempty" doc:"Why it is never offered."`
	Warning     string  `json:"warning,omitempty" doc:"What will not work with it."`
	ReadOnly    bool    `json:"readOnly,omitempty" doc:"The hub's config file defines it."`
}
