package host

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestListedSum(t *testing.T) {
	for list, want := range map[string]string{
		"11  other.zip\r\nAB *nomad.zip\r\n": "ab",
		"11  nomad.zip.sig\n":                "",
		`{"assets": [{"name": "x", "digest": "sha256:11"}, {"name": "nomad.zip", "digest": "sha256:cd"}]}`: "cd",
		`{"assets": [{"name": "nomad.zip", "digest": null}]}`:                                              "",
	} {
		if got := listedSum(list, "nomad.zip"); got != want {
			t.Errorf("%q gives %q, want %q", list, got, want)
		}
	}
}

func completed(source string) (*machine, error) {
	m := &machine{spec: hostspec.Spec{Settings: hostspec.Settings{Config: source}}}
	return m, m.completeConfig()
}

func TestTheConfigIsCompletedHoweverItIsSaved(t *testing.T) {
	const clean = "url = \"http://lab.test:8080\"\nrunner \"nomad\" { runtime_class = \"gvisor\" }\nnode {}"
	for _, source := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), clean + " # no last line break"} {
		m, err := completed(source)
		if err != nil {
			t.Fatalf("%q: %v", source, err)
		}
		if c := m.config; c.Listen != ":8080" || c.Runner.Abilities().DefaultRuntime != "gvisor" || c.Runner.(*config.Nomad).Address != nomadAddress || c.Node.SocketGroup != hubUser {
			t.Errorf("%q became\n%s", source, m.file)
		}
	}
	for source, want := range map[string]string{
		"": "has no url", "url = \"http://a\"\ndata_dir = \"/srv\"": "data_dir is /var/lib/sandhub", "url = \"http://a\"\nadmin = 1": "admin",
		"url = \"http://a\"\nrunner \"nomad\" { runtime_class = env(\"CLASS\", \"kata\") }": "calls env() in line 2",
	} {
		if _, err := completed(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", source, err, want)
		}
	}
}

// Inside double quotes, systemd reads an environment file as sh does.
func TestASecretStaysText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "env")
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringOf(rapid.RuneFrom([]rune("a $`'\"\\()#=é\n"))).Draw(t, "secret")
		written, err := envFile(path, map[string]string{"KEY": secret})
		if refused := strings.Contains(secret, "\n"); refused != (err != nil) {
			t.Fatalf("got %v", err)
		} else if refused {
			return
		}
		_ = os.WriteFile(path, written.content, 0o600)
		if read, err := exec.Command("sh", "-c", `. "$0"; printf %s "$KEY"`, path).Output(); err != nil || string(read) != secret {
			t.Fatalf("read back %q, %v", read, err)
		}
	})
}
