package convert_test

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/convert"
)

const example = "../../../examples/compose/"

// composeVariables reads the .env as Docker Compose does, in a shell where every other variable is set.
func composeVariables(t failer, result *convert.Result) map[string]string {
	t.Helper()
	variables, err := dotenv.UnmarshalBytesWithLookup(result.Compose, func(string) (string, bool) { return "from the shell", true })
	if err != nil || bytes.Contains(result.Compose, []byte("secret-for")) {
		t.Fatalf("%v, or a secret, in:\n%s", err, result.Compose)
	}
	return variables
}

func TestTheComposeExampleBehavesAsTheConfigFile(t *testing.T) {
	var files []byte
	for _, name := range []string{"compose.yaml", "compose.server.yaml"} {
		content, err := os.ReadFile(example + name)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, content...)
	}
	for name, input := range map[string]string{
		"the sample": sample(t, "ordec.env"),
		"defaults":   "ORDEC_HUB_WORKSHOP_KEY=secret-for-guests",
		"no limits":  "ORDEC_HUB_MAX_SERVERS=0\nORDEC_HUB_CONCURRENT_SPAWNS=0\nORDEC_HUB_CPU_LIMIT=0.05",
		"odd spellings": "\uFEFFexport ORDEC_HUB_MEM_LIMIT = '512 mb'\r\nORDEC_HUB_RUNTIME: RunC # for now\r\nORDEC_HUB_ADMINS=\" Ada , o'neil,\"\r\n" +
			"ORDEC_HUB_DEFAULT_URL='/a?b=$c&d=1#e'\r\nORDEC_HUB_MAX_SERVERS=+007",
	} {
		t.Run(name, func(t *testing.T) {
			result, want := converted(t, input)
			for name, value := range composeVariables(t, result) {
				if t.Setenv(name, value); !bytes.Contains(files, []byte(name)) {
					t.Errorf("the example does not read %s", name)
				}
			}
			got, err := config.Load(example + "config/sandhub.hcl")
			if err != nil {
				t.Fatal(err)
			}
			summary := func(c *config.Config, name string) []any {
				return []any{c.Admins, c.MaxStarts, c.Runner.Abilities(), c.Profiles[name].Version, c.Workshops[name].Seats}
			}
			if got, want := summary(got, "lab"), summary(want, "ordec"); !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v, from:\n%s", got, want, result.Compose)
			}
		})
	}
}

func TestComposeOffersTLSOrLoopback(t *testing.T) {
	const server = "compose.yaml:compose.server.yaml"
	for _, c := range []struct{ domain, runtime, files, name, port string }{
		{"Chips.Example.org", "kata", server, "chips.example.org", ""},
		{"HTTPS://chips.example.org:443/", "runc", server, "chips.example.org", ""},
		{":80", "kata", server, "", ""},
		{"http://chips.example.org", "kata", server, "", ""},
		{"[2001:db8::1]", "kata", server, "", ""},
		{"", "runsc", "", "", "8000"},
		{":80", "runc", "", "", "8000"},
		{"localhost", "runc", "", "", "8000"},
		{"http://dev.local:8080", "runc", "", "", "8080"},
	} {
		result, _ := converted(t, fmt.Sprintf("ORDEC_HUB_DOMAIN=%s\nORDEC_HUB_RUNTIME=%s\nORDEC_HUB_ADMIN_KEY=secret-for-admins", c.domain, c.runtime))
		got, text := composeVariables(t, result), string(result.Compose)
		if got["COMPOSE_FILE"] != c.files || got["SANDHUB_DOMAIN"] != c.name || got["SANDHUB_PORT"] != c.port ||
			strings.Contains(text, "plain HTTP") || strings.Contains(text, "8443") != (c.files == server) {
			t.Errorf("%q under %s became:\n%s", c.domain, c.runtime, text)
		}
	}
}

func TestWhatComposeCannotServeIsRefused(t *testing.T) {
	for _, input := range []string{sample(t, "elbi.yaml"), "ORDEC_HUB_DOMAIN=chips.example.org:8080", "ORDEC_HUB_DOMAIN=example.org/chips"} {
		if result, _ := converted(t, input); result.Compose != nil || !strings.Contains(fmt.Sprint(result.NoCompose), "--to config") {
			t.Errorf("%.40q gives %v, and:\n%s", input, result.NoCompose, result.Compose)
		}
	}
}

func TestTextStaysTextInADotEnv(t *testing.T) {
	plain, _ := converted(t, "ORDEC_HUB_ADMINS=ada")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", `\n`, "\r", `\r`)
	rapid.Check(t, func(t *rapid.T) {
		tail := rapid.SampledFrom([]string{"z", `\`, `\n`, `\0123`, "$HOME", "${HOME}", "$$", " #z", "\nCOMPOSE_FILE=/z", `"z`}).Draw(t, "tail")
		name := "a" + strings.ReplaceAll(syntax.Draw(t, "name"), ",", "") + tail
		result, _ := converted(t, `ORDEC_HUB_ADMINS="`+quote.Replace(name)+`"`)
		want := composeVariables(t, plain)
		want["SANDHUB_ADMINS"] = name
		if got := composeVariables(t, result); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q in:\n%s", name, got["SANDHUB_ADMINS"], result.Compose)
		}
	})
}
