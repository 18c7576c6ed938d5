package profile

import (
	_ "crypto/sha256" // image references with a digest parse only if it is linked in
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/wire"
)

// RuntimeClasses are the values of runtime_class.
var RuntimeClasses = []string{"kata", "gvisor", "runc"}

// Parse validates a definition. Its error is a *fields.Error with every problem.
func Parse(name string, in fields.Input) (*Profile, error) {
	r := fields.NewReader(in)
	r.Ignore("name", "version", "read_only", "cost_per_hour", "unavailable", "warning")
	r.CheckName("name", name)
	spec := wire.ProfileSpec{
		CPU:           readCPU(r, "cpu"),
		CPUReserve:    readCPU(r, "cpu_reserve"),
		Memory:        readSize(r, "memory"),
		Disk:          readSize(r, "disk"),
		Pids:          r.Int("pids", 16, 1<<20),
		GPU:           readGPU(r),
		GPUType:       readGPUType(r),
		Image:         readImage(r),
		Env:           readEnv(r),
		WorkDir:       readWorkDir(r),
		App:           readApp(r),
		IdleTimeout:   r.Seconds("idle_timeout"),
		MaxRuntime:    r.Seconds("max_runtime"),
		MaxLifetime:   r.Seconds("max_lifetime"),
		Egress:        readEgress(r),
		AllowedGroups: r.Words("allowed_groups", `["staff"]`),
		Spot:          r.Bool("spot"),
		RuntimeClass:  r.Choice("runtime_class", RuntimeClasses...),
		WarmPoolSize:  r.Int("warm_pool_size", 0, 1000),
		Shared:        r.Bool("shared"),
		Hidden:        readHidden(r),

		NetworkBandwidth: readBandwidth(r, "network_bandwidth", leastNetworkBandwidth),
		DiskBandwidth:    readBandwidth(r, "disk_bandwidth", leastDiskBandwidth),
	}
	p := Load(name, spec)
	if r.Settled("cpu") && p.MilliCPUReserve > p.MilliCPU {
		r.Refuse("cpu_reserve", "%q is above the cap, cpu %q. Write at most %[2]q, or raise cpu.", *spec.CPUReserve, or(spec.CPU, formatCPU(p.MilliCPU)))
	}
	if r.Settled("gpu") && p.GPU == 0 && p.GPUType != "" {
		r.Refuse("gpu_type", "%q is set, but there is no GPU. Write gpu = 1 too.", p.GPUType)
	}
	if err := r.Finish(fmt.Sprintf("profile %q", name)); err != nil {
		return nil, err
	}
	return p, nil
}

var hideable = []string{
	"cpu", "cpu_reserve", "memory", "disk", "pids", "gpu", "gpu_type", "image", "env", "work_dir", "app",
	"idle_timeout", "max_runtime", "max_lifetime", "egress", "allowed_groups", "spot", "runtime_class", "warm_pool_size", "shared",
	"network_bandwidth", "disk_bandwidth",
}

func readHidden(r *fields.Reader) []string {
	hidden := r.Words("hidden", `["image"]`)
	for _, field := range hidden {
		if !slices.Contains(hideable, strings.ToLower(field)) {
			r.Refuse("hidden", "%.80q is not a field. %s", field, fields.Suggest(field, hideable))
		}
	}
	return lowered(hidden)
}

// lowered also drops the repeats that differed only in case.
func lowered(words []string) (lower []string) {
	for _, word := range words {
		if word = strings.ToLower(word); !slices.Contains(lower, word) {
			lower = append(lower, word)
		}
	}
	return lower
}

func readGPU(r *fields.Reader) *int64 {
	count := r.Int("gpu", 0, 1<<20)
	if count != nil && *count > 1 {
		r.Refuse("gpu", "%d is more than one, and a sandbox gets at most one GPU. Write 1.", *count)
		return nil
	}
	return count
}

var gpuType = regexp.MustCompile(`^nvidia(-[a-z0-9]+)+$`)

func readGPUType(r *fields.Reader) *string {
	text := r.String("gpu_type", "nvidia-l4")
	if text == nil {
		return nil
	}
	spelled := strings.Join(strings.Fields(strings.ToLower(*text)), "-")
	if !gpuType.MatchString(spelled) {
		r.Refuse("gpu_type", `%q is not an NVIDIA model. Write, for example, "nvidia-l4".`, *text)
		return nil
	}
	return &spelled
}

func readImage(r *fields.Reader) *string {
	image := r.String("image", "python:3.13")
	if image == nil {
		return nil
	}
	if _, err := reference.ParseAnyReference(*image); err != nil {
		r.Refuse("image", `%q is not an image reference. Write a lower-case name with an optional tag, such as "python:3.13".`, *image)
		return nil
	}
	return image
}

// With the hub's own variables and base64, a command and an environment of this
// size each still fit in the one variable (128 KiB) that carries them to a node.
const mostText = 32 << 10

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

var setForJupyterHub = regexp.MustCompile(`^JUPYTERHUB_(SERVICE_(PREFIX|URL)|API_(TOKEN|URL)|CLIENT_ID|USER|OAUTH_.*|ACTIVITY_URL|BASE_URL|HOST|SERVER_NAME)$`)

func readEnv(r *fields.Reader) map[string]string {
	r.Conceal("env")
	env := r.Map("env", `{ TZ = "UTC" }`)
	size := 0
	for _, name := range slices.Sorted(maps.Keys(env)) {
		size += len(name) + len(env[name])
		// Values may be secrets, so no message shows one.
		switch {
		case !variableName.MatchString(name):
			r.Refuse("env", "name %.80q is not a variable name. Write letters, digits and underscores.", name)
		case name == "PORT":
			r.Refuse("env", `name "PORT" is set by the hub. Write app.port instead.`)
		case name == "HOME":
			r.Refuse("env", `name "HOME" is set by the hub. Write work_dir instead.`)
		case strings.HasPrefix(name, "SANDHUB_") || strings.HasPrefix(name, "NOMAD_") || name == "NVIDIA_VISIBLE_DEVICES" || setForJupyterHub.MatchString(name):
			r.Refuse("env", "name %.80q is reserved. Write another name.", name)
		case strings.ContainsRune(env[name], 0):
			r.Refuse("env", "value of %.80q has a NUL byte, which no variable can hold. Remove it.", name)
		}
	}
	if size > mostText {
		r.Refuse("env", "is %d bytes. Write at most %d, and put larger data in the image.", size, mostText)
	}
	return env
}

var systemFolder = regexp.MustCompile(`^/((proc|sys|dev|alloc|local|secrets)(/|$)|(etc|bin|sbin|lib|usr)?$)`)

func readWorkDir(r *fields.Reader) *string {
	dir := r.String("work_dir", "/home/app")
	if dir == nil {
		return nil
	}
	clean := path.Clean(*dir)
	switch {
	case !path.IsAbs(clean) || strings.ContainsAny(clean, "\x00\r\n:,$%"):
		r.Refuse("work_dir", `%q is not an absolute path free of ":", ",", "$" and "%%". Write, for example, "/home/app".`, *dir)
	case clean != strings.TrimSpace(clean):
		r.Refuse("work_dir", `%q names a folder that ends with a space. Write, for example, "/home/app".`, *dir)
	case systemFolder.MatchString(clean):
		r.Refuse("work_dir", `%q belongs to the system. Write, for example, "/home/app".`, *dir)
	default:
		return &clean
	}
	return nil
}

func readEgress(r *fields.Reader) []string {
	rules := r.Words("egress", `["none"]`)
	_, problems := egress.Parse(rules)
	for _, problem := range problems {
		r.Refuse("egress", "%s", problem)
	}
	return lowered(rules)
}

func readApp(r *fields.Reader) *wire.App {
	var app wire.App
	present := r.Object("app", `{ command = ["serve", "--port", "{port}"] }`, func(r *fields.Reader) {
		app = wire.App{
			Command:     readCommand(r),
			Port:        r.Int("port", 1, 65535),
			ReadyPath:   readPath(r, "ready_path"),
			StartPath:   readPath(r, "start_path"),
			StripPrefix: r.Bool("strip_prefix"),
		}
	})
	if !present {
		return nil
	}
	return &app
}

func readCommand(r *fields.Reader) []string {
	command := r.List("command", `["serve", "--port", "{port}"]`)
	joined := strings.Join(command, " ")
	switch {
	case len(command) > 0 && strings.TrimSpace(command[0]) == "":
		r.Refuse("command", "starts with an empty item. Write the program's name first.")
	case strings.ContainsRune(joined, 0):
		r.Refuse("command", "has a NUL byte, which no argument can hold. Remove it.")
	case len(joined) > mostText:
		r.Refuse("command", "is %d bytes. Write at most %d, and put a longer script in the image.", len(joined), mostText)
	}
	return command
}

// readPath returns a path under the sandbox's prefix, with a leading slash.
func readPath(r *fields.Reader, field string) *string {
	text := r.String(field, "/lab")
	if text == nil {
		return nil
	}
	parsed, err := url.Parse(*text)
	if err != nil || parsed.IsAbs() || parsed.Host != "" || strings.ContainsAny(*text, `\ `) ||
		slices.Contains(strings.Split(parsed.Path, "/"), "..") {
		r.Refuse(field, `%q is not a URL path within the app. Write, for example, "/lab".`, *text)
		return nil
	}
	return new("/" + strings.TrimLeft(*text, "/"))
}
