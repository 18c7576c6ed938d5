package profile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

func input(t rapid.TB, text string) fields.Input {
	t.Helper()
	var in fields.Input
	if err := json.Unmarshal([]byte(text), &in.Values); err != nil {
		t.Fatal(err)
	}
	return in
}

func parse(t rapid.TB, text string) *Profile {
	t.Helper()
	p, err := Parse("small", input(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRefusalsSayWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		`{"memory": "512m"}`:                  `profile "small": memory "512m" is half a byte, because "m" means thousandths. Write "512Mi".`,
		`{"memory": "2GB"}`:                   `Write "2Gi".`,
		`{"memory": 512}`:                     `has no unit, so it counts bytes. Write "512Mi"`,
		`{"memory": "1e999999999"}`:           `is not a size`,
		`{"disk": "-1Gi"}`:                    `disk "-1Gi" is not a size`,
		`{"cpu": "0"}`:                        `cpu "0" is out of range`,
		`{"cpu": "2Gi"}`:                      `is not a number of cores`,
		`{"gpu": 2}`:                          `gpu 2 is more than one, and a sandbox gets at most one GPU. Write 1.`,
		`{"cpu": "1", "cpu_reserve": "2"}`:    `cpu_reserve "2" is above the cap, cpu "1". Write at most "1", or raise cpu.`,
		`{"memroy": "1Gi"}`:                   `memroy is not a field. Write "memory".`,
		`{"colour": "red"}`:                   `Write one of: cpu, cpu_reserve, memory`,
		`{"app": {"prot": 80}}`:               `app.prot is not a field. Write "port".`,
		`{"app": {"command": "run it"}}`:      `app.command "run it" is not a list of text`,
		`{"app": {"start_path": "//evil/"}}`:  `is not a URL path within the app`,
		`{"app": {"start_path": "/%2e%2e/"}}`: `is not a URL path within the app`,
		`{"env": {"SANDHUB_ORDERS": "x"}}`:    `"SANDHUB_ORDERS" is reserved`,
		`{"env": {"A": "secret", "B": []}}`:   `: env is not a map of text`,
		`{"env": {"A=B": "x"}}`:               `is not a variable name`,
		`{"image": "a ${b}"}`:                 `is not an image reference`,
		`{"work_dir": "/proc/self"}`:          `belongs to the system`,
		`{"work_dir": "home"}`:                `is not an absolute path`,
		`{"runtime_class": "gvsor"}`:          `Write "gvisor".`,
		`{"max_runtime": "soon"}`:             `is not a duration`,
		`{"gpu_type": "nvidia-l4"}`:           `Write gpu = 1 too.`,
		`{"egress": ["https://a.example/"]}`:  `egress "https://a.example/" is a URL. Write "a.example".`,
		`{"hidden": ["gpuType"]}`:             `Write "gpu_type".`,
		`{"tools": ["shell"]}`:                `"shell" is not a tool. Write any of terminal, ports, files.`,
		`{"user": "ada"}`:                     `Write "root", or a user's number`,
		`{"user": -1}`:                        `Write "root", or a user's number`,
		`{"pids": 1.5}`:                       `Write a whole number`,
	} {
		if _, err := Parse("small", input(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	_, err := Parse("My Lab", input(t, `{"memory": "512m", "gpu": 2, "cpu_reserve": 3, "size": 1}`))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 5 || !strings.HasSuffix(lines[0], `"my-lab".`) {
		t.Errorf("got %q", lines)
	}
}

func TestNothingIsCheckedAgainstAnUnknownValue(t *testing.T) {
	in := input(t, `{"cpu_reserve": "4"}`)
	in.Unknown = []string{"cpu"}
	if _, err := Parse("small", in); err != nil {
		t.Error(err)
	}
}

func TestOtherSpellingsShareAVersion(t *testing.T) {
	for a, b := range map[string]string{
		`{"memory": "4Gi"}`:                   `{"memory": "4096Mi"}`,
		`{"memory": "2Gi"}`:                   `{"memory": " 2 gib "}`,
		`{"idle_timeout": "1h 30m"}`:          `{"idle_timeout": 5400}`,
		`{"egress": ["a.org", "10.0.0.1"]}`:   `{"egress": ["10.0.0.1/32", "A.org."]}`,
		`{"gpu": 1, "gpu_type": "NVIDIA L4"}`: `{"gpu": 1, "gpu_type": "nvidia-l4"}`,
		`{"pids": 64}`:                        `{"pids": 64, "warm_pool_size": 3, "allowed_groups": ["a"], "hidden": ["cpu"]}`,
		`{"user": "root"}`:                    `{"user": 0}`,
		`{"user": " Root "}`:                  `{"user": "root"}`,
		`{"user": 1000}`:                      `{"user": "01000"}`,
		`{"pids": 99}`:                        `{"pids": 99, "tools": ["Ports", " files", "terminal", "files"]}`,
		`{"cpu": 0.5}`:                        `{"cpu": "500m", "cpu_reserve": "0.5"}`,
		`{}`:                                  `{"cpu": 1, "pids": 512, "gpu": 0, "egress": ["None"], "env": {}, "spot": false, "disk": null}`,
		`{"image": "busybox"}`:                `{"image": "library/busybox:latest"}`,
		`{"runtime_class": "gvisor"}`:         `{"runtime_class": "gVisor"}`,
		`{"work_dir": "/home/a"}`:             `{"work_dir": "/home//a/"}`,
		`{"app": {"start_path": "/lab"}}`:     `{"app": {"start_path": "lab", "port": 8888}}`,
		`{"env": {"A": "1", "B": "true"}}`:    `{"env": {"B": true, "A": 1}}`,
	} {
		if first, second := parse(t, a), parse(t, b); first.Version != second.Version {
			t.Errorf("%s and %s differ: %v", a, b, Diff(first, second))
		}
	}
}

// A version that changed between releases would make every live sandbox drift.
func TestVersionsAreFixed(t *testing.T) {
	p := parse(t, `{"cpu": 2, "cpu_reserve": "100m", "memory": "2Gi", "disk": "2G", "image": "ordec", "env": {"A": "b"},
		"app": {"command": ["ordec", "-p", "{port}"], "port": 8100}}`)
	if empty := parse(t, `{}`); p.Version != "36f5db63f340" || empty.Version != "e3b0c44298fc" {
		t.Errorf("versions are %s and %s", p.Version, empty.Version)
	}
}

func TestDriftNamesFieldsAndHidesVariables(t *testing.T) {
	got := Drift(Diff(
		parse(t, `{"memory": "1Gi", "env": {"TOKEN": "first", "OLD": "x"}}`),
		parse(t, `{"memory": "2048Mi", "env": {"TOKEN": "second"}, "app": {}}`)))
	want := "The profile has changed (memory from 1Gi to 2Gi; env.TOKEN from one value to a new value; " +
		"app from terminal to web app; env.OLD from one value to unset), and a restart applies that."
	if got != want {
		t.Errorf("got %s", got)
	}
}

func anyProfile(t *rapid.T) *Profile {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "value") }
	return parse(t, fmt.Sprintf(`{"cpu": %s, "memory": %s, "env": %s, "app": %s}`,
		pick(`null`, `1`, `"1000m"`, `2`), pick(`null`, `"1Gi"`, `"1G"`, `"1e9"`),
		pick(`null`, `{"A": ""}`, `{"A": "''"}`),
		pick(`null`, `{}`, `{"command": ["a b"]}`, `{"command": ["a", "b"]}`, `{"command": ["'a", "b'"]}`, `{"port": 80}`, `{"ready_path": "/"}`)))
}

func TestVersionsDifferExactlyWhenThereIsDrift(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := anyProfile(t), anyProfile(t)
		if (a.Version == b.Version) != (len(Diff(a, b)) == 0) {
			t.Fatalf("versions %s and %s, but changes %v", a.Version, b.Version, Diff(a, b))
		}
	})
}

func TestWhatIsAcceptedIsAcceptedAgainUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		field := rapid.SampledFrom([]string{"cpu", "memory", "disk", "pids", "image", "work_dir"}).Draw(t, "field")
		value := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ /]?[0-9]{0,4}\.?[0-9]{0,3} ?([mMgGeE][iIbB0-9]{0,2})?`)).Draw(t, "value")
		raw, _ := json.Marshal(value)
		first, err := Parse("p", fields.Input{Values: map[string]json.RawMessage{field: raw}})
		if err != nil {
			return
		}
		wire, _ := json.Marshal(first.API())
		in := input(t, string(wire))
		in.CamelCase = true
		if second, err := Parse("p", in); err != nil || second.Version != first.Version {
			t.Fatalf("%s came back as %v, %v", wire, second, err)
		}
	})
}
