package provider

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// profileState holds every fixed default, since Terraform would otherwise show
// a diff from null when one is written out. The hub's own defaults stay null.
type profileState struct {
	Name          string            `tfsdk:"name"`
	CPU           string            `tfsdk:"cpu"`
	CPUReserve    string            `tfsdk:"cpu_reserve"`
	Memory        string            `tfsdk:"memory"`
	Disk          *string           `tfsdk:"disk"`
	Pids          int64             `tfsdk:"pids"`
	GPU           int64             `tfsdk:"gpu"`
	GPUType       *string           `tfsdk:"gpu_type"`
	Image         *string           `tfsdk:"image"`
	Env           map[string]string `tfsdk:"env"`
	WorkDir       *string           `tfsdk:"work_dir"`
	App           *appState         `tfsdk:"app"`
	IdleTimeout   *string           `tfsdk:"idle_timeout"`
	MaxRuntime    *string           `tfsdk:"max_runtime"`
	MaxLifetime   *string           `tfsdk:"max_lifetime"`
	Egress        []string          `tfsdk:"egress"`
	AllowedGroups []string          `tfsdk:"allowed_groups"`
	Spot          bool              `tfsdk:"spot"`
	RuntimeClass  *string           `tfsdk:"runtime_class"`
	WarmPoolSize  int               `tfsdk:"warm_pool_size"`
	Shared        bool              `tfsdk:"shared"`
	Hidden        []string          `tfsdk:"hidden"`
	Version       string            `tfsdk:"version"`

	NetworkBandwidth *string `tfsdk:"network_bandwidth"`
	DiskBandwidth    *string `tfsdk:"disk_bandwidth"`
}

type appState struct {
	Command     []string `tfsdk:"command"`
	Port        int      `tfsdk:"port"`
	ReadyPath   *string  `tfsdk:"ready_path"`
	StartPath   string   `tfsdk:"start_path"`
	StripPrefix bool     `tfsdk:"strip_prefix"`
}

func newProfileState(p *profile.Profile) profileState {
	spelled := map[string]string{}
	for _, s := range p.Settings() {
		spelled[s.Field] = s.Value
	}
	optional := func(field string) *string {
		if spelled[field] == "" {
			return nil
		}
		return new(spelled[field])
	}
	state := profileState{
		Name:          p.Name,
		CPU:           spelled["cpu"],
		CPUReserve:    cmp.Or(spelled["cpu_reserve"], spelled["cpu"]),
		Memory:        spelled["memory"],
		Disk:          optional("disk"),
		Pids:          p.Pids,
		GPU:           p.GPU,
		GPUType:       p.Spec.GPUType,
		Image:         p.Spec.Image,
		Env:           map[string]string{},
		WorkDir:       p.Spec.WorkDir,
		IdleTimeout:   optional("idle_timeout"),
		MaxRuntime:    optional("max_runtime"),
		MaxLifetime:   optional("max_lifetime"),
		Egress:        p.Spec.Egress,
		AllowedGroups: emptyIfNil(p.Spec.AllowedGroups),
		Spot:          p.Spot,
		RuntimeClass:  p.Spec.RuntimeClass,
		WarmPoolSize:  p.WarmPoolSize,
		Shared:        p.Shared,
		Hidden:        emptyIfNil(p.Spec.Hidden),
		Version:       p.Version,

		NetworkBandwidth: optional("network_bandwidth"),
		DiskBandwidth:    optional("disk_bandwidth"),
	}
	maps.Copy(state.Env, p.Spec.Env)
	if len(state.Egress) == 0 {
		state.Egress = []string{spelled["egress"]}
	}
	if app := p.App; app != nil {
		state.App = &appState{
			Command:     emptyIfNil(app.Command),
			Port:        app.Port,
			ReadyPath:   optional("app.ready_path"),
			StartPath:   "/" + app.StartPath,
			StripPrefix: app.StripPrefix,
		}
	}
	return state
}

func heldProfileState(held api.Profile) profileState {
	state := newProfileState(profile.Load(held.Name, held.ProfileSpec))
	state.Version = held.Version
	return state
}

func emptyIfNil(items []string) []string { return append([]string{}, items...) }

func parseProfile(object tftypes.Value) (*profile.Profile, error) {
	return profile.Parse(inputOf(object, "version"))
}

var sameProfile equivalence = func(a, b tftypes.Value) bool {
	first, errFirst := parseProfile(a)
	second, errSecond := parseProfile(b)
	return errFirst == nil && errSecond == nil && first.Name == second.Name &&
		stringAt(a, "version") == stringAt(b, "version") && slices.Equal(first.Settings(), second.Settings())
}
