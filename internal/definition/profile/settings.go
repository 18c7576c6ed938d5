package profile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
)

// A Setting is one field of a profile, in the one spelling that equal values share.
type Setting struct {
	Field   string // such as "memory", "app.port" or "env.TZ"
	Value   string // empty if it is unset and has no fixed default
	Default bool
}

// Shapes reports whether the setting is part of a sandbox, and so of the version.
func (s Setting) Shapes() bool {
	return s.Field != "warm_pool_size" && s.Field != "allowed_groups" && s.Field != "hidden"
}

// Secret reports whether the value must stay off pages and out of logs.
func (s Setting) Secret() bool { return strings.HasPrefix(s.Field, "env.") }

// Hides reports whether users are not to be shown a field, such as "app.port".
func (p *Profile) Hides(field string) bool {
	outer, _, _ := strings.Cut(field, ".")
	return slices.Contains(p.Spec.Hidden, outer)
}

// Settings lists every field. Versions hash these spellings, so they are fixed.
func (p *Profile) Settings() []Setting {
	var all []Setting
	add := func(field, value, fallback string) {
		all = append(all, Setting{Field: field, Value: cmp.Or(value, fallback), Default: value == "" || value == fallback})
	}
	add("cpu", formatCPU(p.MilliCPU), formatCPU(defaultMilliCPU))
	add("cpu_reserve", when(p.MilliCPUReserve != p.MilliCPU, formatCPU(p.MilliCPUReserve)), "")
	add("memory", formatSize(p.MemoryBytes), formatSize(defaultMemory))
	add("disk", when(p.DiskBytes != 0, formatSize(p.DiskBytes)), "")
	add("pids", strconv.FormatInt(p.Pids, 10), strconv.Itoa(defaultPids))
	add("network_bandwidth", when(p.NetworkBandwidth != 0, formatBandwidth(p.NetworkBandwidth)), "")
	add("disk_bandwidth", when(p.DiskBandwidth != 0, formatBandwidth(p.DiskBandwidth)), "")
	add("gpu", when(p.GPU != 0, strconv.FormatInt(p.GPU, 10)), "")
	add("gpu_type", p.GPUType, "")
	add("image", formatImage(p.Image), "")
	for _, name := range slices.Sorted(maps.Keys(p.Spec.Env)) {
		add("env."+name, quote(p.Spec.Env[name]), "")
	}
	add("work_dir", p.WorkDir, "")
	add("app", when(p.App != nil, "web app"), "terminal")
	if app := p.App; app != nil {
		add("app.command", formatCommand(app.Command), "")
		add("app.port", strconv.Itoa(app.Port), strconv.Itoa(defaultPort))
		add("app.ready_path", when(app.StrictReady, "/"+app.ReadyPath), "")
		add("app.start_path", when(app.StartPath != "", "/"+app.StartPath), "")
		add("app.strip_prefix", when(app.StripPrefix, "true"), "")
	}
	add("idle_timeout", formatDuration(p.IdleTimeout), "")
	add("max_runtime", formatDuration(p.MaxRuntime), "")
	add("max_lifetime", formatDuration(p.MaxLifetime), "")
	add("egress", formatSet(p.Egress.Rules()), "none")
	add("allowed_groups", formatSet(p.Spec.AllowedGroups), "")
	add("spot", when(p.Spot, "true"), "")
	add("runtime_class", p.RuntimeClass, "")
	add("warm_pool_size", when(p.WarmPoolSize != 0, strconv.Itoa(p.WarmPoolSize)), "")
	add("shared", when(p.Shared, "true"), "")
	add("hidden", formatSet(p.Spec.Hidden), "")
	return all
}

// version leaves defaults out, so a new field changes nothing while it is unset.
func (p *Profile) version() string {
	var lines []string
	for _, s := range p.Settings() {
		if s.Shapes() && !s.Default {
			lines = append(lines, fmt.Sprintf("%s=%d:%s\n", s.Field, len(s.Value), s.Value))
		}
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "")))
	return hex.EncodeToString(sum[:6])
}

func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func formatImage(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	return strings.TrimSuffix(reference.FamiliarString(named), ":latest")
}

// formatCommand quotes as a shell would, so that no two commands look the same.
func formatCommand(command []string) string {
	words := make([]string, len(command))
	for i, arg := range command {
		words[i] = arg
		if arg == "" || strings.ContainsAny(arg, " \t\n'\"\\") {
			words[i] = quote(arg)
		}
	}
	return strings.Join(words, " ")
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func formatDuration(d time.Duration) string {
	switch {
	case d == 0:
		return ""
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s"
}

func formatSet(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")
}
