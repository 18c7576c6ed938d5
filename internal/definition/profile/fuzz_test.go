package profile

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"2 gib", "512Mi", "1.5G", "1e9", "500m", ".5", "1.", "64Ti", "0.0001Pi"} {
		f.Add(seed)
	}
	with := func(field, text string) (*Profile, error) {
		quoted, _ := json.Marshal(text)
		return Parse("small", fields.Input{Values: map[string]json.RawMessage{field: quoted}})
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := with("memory", text); err == nil {
			again, err := with("memory", formatSize(p.MemoryBytes))
			if err != nil || again.MemoryBytes != p.MemoryBytes || p.MemoryBytes < leastBytes || p.MemoryBytes > mostBytes {
				t.Errorf("%q is %d bytes, spelled %q (%v)", text, p.MemoryBytes, formatSize(p.MemoryBytes), err)
			}
		}
		if p, err := with("cpu", text); err == nil {
			again, err := with("cpu", formatCPU(p.MilliCPU))
			if err != nil || again.MilliCPU != p.MilliCPU || p.MilliCPU < leastMilliCPU || p.MilliCPU > mostMilliCPU {
				t.Errorf("%q is %dm, spelled %q (%v)", text, p.MilliCPU, formatCPU(p.MilliCPU), err)
			}
		}
	})
}

// expectStable checks that what the API gives back can be sent again, and changes nothing.
func expectStable(t *testing.T, p *Profile) {
	t.Helper()
	shown, _ := json.Marshal(p.API())
	in := input(t, string(shown))
	in.CamelCase = true
	again, err := Parse("small", in)
	if err != nil {
		t.Fatalf("%s: %v", shown, err)
	}
	if !reflect.DeepEqual(again.Spec, p.Spec) || again.Version != p.Version {
		shownAgain, _ := json.Marshal(again.API())
		t.Fatalf("%s became\n%s", shown, shownAgain)
	}
}

func FuzzProfile(f *testing.F) {
	f.Add(`{"cpu": 2, "cpuReserve": "10m", "memory": "2 gi", "disk": "1G", "pids": 64, "gpu": 1, "gpuType": "NVIDIA L4", "image": "a/b:1"}`)
	f.Add(`{"app": {"command": ["a", 1], "port": 80, "readyPath": "up", "startPath": "/a?b#c", "stripPrefix": true}, "env": {"A": "b"}}`)
	f.Add(`{"idleTimeout": "90m", "maxRuntime": 1.5, "egress": ["A.org:443", "10.0.0.0/8"], "hidden": ["CPU"], "workDir": "/a/../b/"}`)
	f.Add(`{"egress": ["A.org", "a.org"]}`)
	f.Add(`{"hidden": ["Image", "image"]}`)
	f.Add(`{"workDir": "/a /"}`)
	f.Add(`{"networkBandwidth": "1.5 Gbit/s", "diskBandwidth": "10mib/sec"}`)
	f.Fuzz(func(t *testing.T, text string) {
		in := fields.Input{CamelCase: true}
		if json.Unmarshal([]byte(text), &in.Values) != nil {
			return
		}
		if p, err := Parse("small", in); err == nil {
			expectStable(t, p)
		}
	})
}

func FuzzStartPath(f *testing.F) {
	for _, seed := range []string{"lab", "/a/b?c=..#d", "/%2e%2e/", "//evil", "/./a", "///a", "a:b"} {
		f.Add(seed)
	}
	base, _ := url.Parse("http://hub/")
	f.Fuzz(func(t *testing.T, text string) {
		app, _ := json.Marshal(map[string]string{"start_path": text})
		p, err := Parse("small", fields.Input{Values: map[string]json.RawMessage{"app": app}})
		if err != nil {
			return
		}
		expectStable(t, p)
		if to, err := base.Parse("/user/a/" + p.App.StartPath); err != nil || !strings.HasPrefix(to.String(), "http://hub/user/a/") {
			t.Errorf("%q leads to %v (%v)", text, to, err)
		}
	})
}
