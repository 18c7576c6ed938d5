package profile

import (
	"cmp"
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
)

// RuntimeClasses are the values of runtime_class.
var RuntimeClasses = []string{"kata", "gvisor", "runc"}

// Parse validates a definition. Its error is a *fields.Error with every problem.
func Parse(name string, in fields.Input) (*Profile, error) {
	r := fields.NewReader(in)
	r.Ignore("name", "version", "read_only", "cost_per_hour", "unavailable", "warning")
	r.CheckName("name", name)
	p := &Profile{Name: name}
	readAll(r, p.fields())
	p.workOut()
	if r.Settled("cpu") && p.MilliCPUReserve > p.MilliCPU {
		r.Refuse("cpu_reserve", "%q is above the cap, cpu %q. Write at most %[2]q, or raise cpu.", *p.Spec.CPUReserve, *cmp.Or(p.Spec.CPU, new(formatCPU(p.MilliCPU))))
	}
	if r.Settled("gpu") && p.GPU == 0 && p.GPUType != "" {
		r.Refuse("gpu_type", "%q is set, but there is no GPU. Write gpu = 1 too.", p.GPUType)
	}
	if err := r.Finish(fmt.Sprintf("profile %q", name)); err != nil {
		return nil, err
	}
	return p, nil
}

func readHidden(r *fields.Reader, field string) []string {
	hidden := r.Words(field, `["image"]`)
	hideable := namesOf(func(f Field) bool { return f.Name != field })
	for _, name := range hidden {
		if !slices.Contains(hideable, strings.ToLower(name)) {
			r.Refuse(field, "%.80q is not a field. %s", name, fields.Suggest(name, hideable))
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

func readGPU(r *fields.Reader, field string) *int64 {
	count := r.Int(field, 0, 1<<20)
	if count != nil && *count > 1 {
		r.Refuse(field, "%d is more than one, and a sandbox gets at most one GPU. Write 1.", *count)
		return nil
	}
	return count
}

var gpuType = regexp.MustCompile(`^nvidia(-[a-z0-9]+)+$`)

func readGPUType(r *fields.Reader, field string) *string {
	text := r.String(field, "nvidia-l4")
	if text == nil {
		return nil
	}
	spelled := strings.Join(strings.Fields(strings.ToLower(*text)), "-")
	if !gpuType.MatchString(spelled) {
		r.Refuse(field, `%q is not an NVIDIA model. Write, for example, "nvidia-l4".`, *text)
		return nil
	}
	return &spelled
}

func readImage(r *fields.Reader, field string) *string {
	image := r.String(field, "python:3.13")
	if image == nil {
		return nil
	}
	if _, err := reference.ParseAnyReference(*image); err != nil {
		r.Refuse(field, `%q is not an image reference. Write a lower-case name with an optional tag, such as "python:3.13".`, *image)
		return nil
	}
	return image
}

// With the hub's own variables and base64, a command and an environment of this
// size each still fit in the one variable (128 KiB) that carries them to a node.
const mostText = 32 << 10

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

var setForJupyterHub = regexp.MustCompile(`^JUPYTERHUB_(SERVICE_(PREFIX|URL)|API_(TOKEN|URL)|CLIENT_ID|USER|OAUTH_.*|ACTIVITY_URL|BASE_URL|HOST|SERVER_NAME)$`)

func readEnv(r *fields.Reader, field string) map[string]string {
	r.Conceal(field)
	env := r.Map(field, `{ TZ = "UTC" }`)
	size := 0
	for _, name := range slices.Sorted(maps.Keys(env)) {
		size += len(name) + len(env[name])
		// Values may be secrets, so no message shows one.
		switch {
		case !variableName.MatchString(name):
			r.Refuse(field, "name %.80q is not a variable name. Write letters, digits and underscores.", name)
		case name == "PORT":
			r.Refuse(field, `name "PORT" is set by the hub. Write app.port instead.`)
		case name == "HOME":
			r.Refuse(field, `name "HOME" is set by the hub. Write work_dir instead.`)
		case strings.HasPrefix(name, "SANDHUB_") || strings.HasPrefix(name, "NOMAD_") || name == "NVIDIA_VISIBLE_DEVICES" || setForJupyterHub.MatchString(name):
			r.Refuse(field, "name %.80q is reserved. Write another name.", name)
		case strings.ContainsRune(env[name], 0):
			r.Refuse(field, "value of %.80q has a NUL byte, which no variable can hold. Remove it.", name)
		}
	}
	if size > mostText {
		r.Refuse(field, "is %d bytes. Write at most %d, and put larger data in the image.", size, mostText)
	}
	return env
}

var systemFolder = regexp.MustCompile(`^/((proc|sys|dev|alloc|local|secrets)(/|$)|(etc|bin|sbin|lib|usr)?$)`)

func readWorkDir(r *fields.Reader, field string) *string {
	dir := r.String(field, "/home/app")
	if dir == nil {
		return nil
	}
	clean := path.Clean(*dir)
	switch {
	case !path.IsAbs(clean) || strings.ContainsAny(clean, "\x00\r\n:,$%"):
		r.Refuse(field, `%q is not an absolute path free of ":", ",", "$" and "%%". Write, for example, "/home/app".`, *dir)
	case clean != strings.TrimSpace(clean):
		r.Refuse(field, `%q names a folder that ends with a space. Write, for example, "/home/app".`, *dir)
	case systemFolder.MatchString(clean):
		r.Refuse(field, `%q belongs to the system. Write, for example, "/home/app".`, *dir)
	default:
		return &clean
	}
	return nil
}

func readEgress(r *fields.Reader, field string) []string {
	rules := r.Words(field, `["none"]`)
	_, problems := egress.Parse(rules)
	for _, problem := range problems {
		r.Refuse(field, "%s", problem)
	}
	return lowered(rules)
}

func readCommand(r *fields.Reader, field string) []string {
	command := r.List(field, `["serve", "--port", "{port}"]`)
	joined := strings.Join(command, " ")
	switch {
	case len(command) > 0 && strings.TrimSpace(command[0]) == "":
		r.Refuse(field, "starts with an empty item. Write the program's name first.")
	case strings.ContainsRune(joined, 0):
		r.Refuse(field, "has a NUL byte, which no argument can hold. Remove it.")
	case len(joined) > mostText:
		r.Refuse(field, "is %d bytes. Write at most %d, and put a longer script in the image.", len(joined), mostText)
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
