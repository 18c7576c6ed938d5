// Package profile validates profiles, gives them versions and compares them.
// The provider, the config file and the API all call it. It does no I/O.
package profile

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/definition/wire"
)

// Defaults that are the same on every hub. Versions leave them out, so changing
// one would change sandboxes without showing as drift.
const (
	defaultMilliCPU = 1000
	defaultMemory   = 1 << 30
	defaultPids     = 512
	defaultPort     = 8888
)

// The defaults for kernels and jobs.
const (
	KernelIdleTimeout = 30 * time.Minute
	defaultMaxRuntime = 2 * time.Minute
)

// A Profile is a definition with its values worked out. It is never changed.
type Profile struct {
	Name    string
	Version string
	Spec    wire.ProfileSpec // as written

	MilliCPU        int64
	MilliCPUReserve int64
	MemoryBytes     int64
	DiskBytes       int64
	Pids            int64
	GPU             int64
	GPUType         string
	Image           string
	WorkDir         string
	RuntimeClass    string
	Egress          egress.Policy
	Spot            bool
	Shared          bool
	WarmPoolSize    int
	App             *App // nil for a terminal
	Tools           []Tool
	User            string // Root, a number above 0, or empty for the image's

	// Bytes a second, each way, or zero for no cap.
	NetworkBandwidth int64
	DiskBandwidth    int64

	// These are zero where the default depends on the use.
	IdleTimeout time.Duration
	MaxRuntime  time.Duration
	MaxLifetime time.Duration
}

// App is a profile's web app. Its paths have no leading slash.
type App struct {
	Command     []string
	Port        int
	ReadyPath   string
	StrictReady bool // ready_path is set, so an error status does not count as ready
	StartPath   string
	StripPrefix bool
}

// Load works out a definition that Parse once accepted. It checks nothing, so
// that what was stored opens even if the rules have since become stricter.
func Load(name string, spec wire.ProfileSpec) *Profile {
	p := &Profile{Name: name, Spec: spec}
	p.workOut()
	return p
}

func (p *Profile) workOut() {
	loadAll(p.fields())
	p.Version = p.version()
}

// API returns the profile as the API shows it.
func (p *Profile) API() wire.Profile {
	return wire.Profile{Name: p.Name, ProfileSpec: p.Spec, Version: p.Version}
}

// Runtime bounds one cell or job.
func (p *Profile) Runtime() time.Duration { return cmp.Or(p.MaxRuntime, defaultMaxRuntime) }

// Allows reports whether a member of some groups may use the profile.
func (p *Profile) Allows(groups []string) bool {
	allowed := p.Spec.AllowedGroups
	return len(allowed) == 0 || slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(allowed, group) })
}
