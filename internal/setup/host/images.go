package host

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/distribution/reference"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
	"github.com/sandhub/sandhub/internal/setup/kernelimage"
)

// loadedImages returns the id of each source whose images are all still there.
func (m *machine) loadedImages(ctx context.Context) map[string]string {
	loaded := map[string]string{}
	for source, recorded := range m.record.Images {
		names, id, _ := strings.Cut(recorded, "=")
		if now, _ := imageIDs(ctx, strings.Fields(names)); now == id {
			loaded[source] = id
		}
	}
	return loaded
}

func imageIDs(ctx context.Context, names []string) (string, error) {
	out, err := run(ctx, "docker", append([]string{"image", "inspect", "--format", "{{.Id}}", "--"}, names...)...)
	return strings.Join(strings.Fields(out), " "), err
}

func (m *machine) imageStep(image hostspec.Image) step {
	name, get := "pull the image "+image.Source, pull
	if image.Archive != "" || isDigest(image.Source) {
		name, get = "load the image archive "+image.Source[:12], load
	}
	return step{
		name: name,
		done: func(ctx context.Context) bool { return m.loadedImages(ctx)[image.Source] != "" },
		apply: func(ctx context.Context) error {
			names, err := get(ctx, image)
			if err != nil {
				return err
			}
			for _, name := range names {
				platform, _ := run(ctx, "docker", "image", "inspect", "--format", "{{.Os}}/{{.Architecture}}", "--", name)
				if want := "linux/" + runtime.GOARCH; platform != want {
					_, _ = run(ctx, "docker", "image", "rm", "--", name)
					return fmt.Errorf("the image %s is for %s, and this machine is %s. Build it with --platform %[3]s", name, platform, want)
				}
			}
			ids, err := imageIDs(ctx, names)
			if err != nil {
				return err
			}
			m.record.Images[image.Source] = strings.Join(names, " ") + "=" + ids
			return m.save()
		},
	}
}

// buildStep builds again only when the Dockerfile has changed.
func buildStep() step {
	const label = "sandhub.dockerfile"
	digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(kernelimage.Dockerfile)))
	return step{
		name: "build the image " + kernelimage.Name,
		done: func(ctx context.Context) bool {
			built, _ := run(ctx, "docker", "image", "inspect", "--format", `{{index .Config.Labels "`+label+`"}}`, kernelimage.Name)
			return built == digest
		},
		apply: func(ctx context.Context) error {
			return runAll(ctx, []string{"sh", "-c", `printf %s "$0" | docker build --quiet --label "$1" --tag "$2" -`,
				kernelimage.Dockerfile, label + "=" + digest, kernelimage.Name})
		},
	}
}

func isDigest(source string) bool {
	return len(source) == 64 && strings.Trim(source, "0123456789abcdef") == ""
}

func load(ctx context.Context, image hostspec.Image) (names []string, err error) {
	if got := fileDigest(image.Archive); got != image.Source {
		return nil, fmt.Errorf("the archive %s did not arrive whole", image.Archive)
	}
	out, err := run(ctx, "docker", "image", "load", "--quiet", "--input", image.Archive)
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, "Loaded image") {
			_, name, _ := strings.Cut(line, ": ")
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names, err
}

// pull keeps the credentials off the command line, and off the machine afterwards.
func pull(ctx context.Context, image hostspec.Image) ([]string, error) {
	named, err := reference.ParseNormalizedNamed(image.Source)
	if err != nil {
		return nil, err
	}
	args := []string{"image", "pull", "--quiet", "--", image.Source}
	if image.Username != "" {
		dir, err := os.MkdirTemp(privateDir, "pull-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		registry := reference.Domain(named)
		if reference.FamiliarName(named) != named.Name() {
			registry = "https://index." + registry + "/v1/" // how Docker files its own hub
		}
		login := base64.StdEncoding.EncodeToString([]byte(image.Username + ":" + image.Password))
		auths := asJSON(map[string]map[string]map[string]string{"auths": {registry: {"auth": login}}})
		if err := os.WriteFile(dir+"/config.json", auths, 0o600); err != nil {
			return nil, err
		}
		args = append([]string{"--config", dir}, args...)
	}
	_, err = run(ctx, "docker", args...)
	return []string{image.Source}, err
}
