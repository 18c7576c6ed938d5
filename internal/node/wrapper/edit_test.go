package wrapper

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/node/orders"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	hasInner = func() bool { return true }
}

var someOrders = orders.Orders{
	MilliCPU: 700, MemoryBytes: 4096, Command: []string{"app", "${x}"},
	Env: map[string]string{"HOME": "/work", "NOMAD_OWN": "kept"}, Scratch: []string{"/work"},
	Resolver: netip.MustParseAddr("10.0.0.1"),
}

func TestEdit(t *testing.T) {
	got, _, err := edit(fmt.Appendf(nil, `{
	  "process": {"args": ["placeholder"], "user": {"uid": 7, "gid": 8},
	    "env": ["PATH=/bin", "HOME=/", "NOMAD_TOKEN=secret", "SANDHUB_ORDERS=%s"]},
	  "linux": {"resources": {"cpu": {"shares": 20}, "memory": {"limit": 1, "swap": -1}}},
	  "mounts": [
	    {"destination": "/proc", "type": "proc"},
	    {"destination": "/alloc", "type": "bind", "options": ["rw"]},
	    {"destination": "/volume", "type": "none", "options": ["rbind"]},
	    {"destination": "/etc/hosts", "type": "bind", "options": ["rbind", "rw"]},
	    {"destination": "/etc/resolv.conf", "source": "/docker", "type": "bind"},
	    {"destination": "/dev/shm", "type": "tmpfs", "options": ["noexec"]},
	    {"destination": "/work", "type": "tmpfs", "options": ["noexec", "nosuid", "uid=0"]}]}`, someOrders.Encode()), hostKernel, "/bundle")
	if err != nil {
		t.Fatal(err)
	}
	const want = `{
	  "process": {"args": ["app", "${x}"], "user": {"uid": 7, "gid": 8},
	    "env": ["PATH=/bin", "HOME=/work", "NOMAD_OWN=kept"]},
	  "linux": {"resources": {"cpu": {"shares": 20, "quota": 70000, "period": 100000}, "memory": {"limit": 4096, "swap": 4096}}},
	  "mounts": [
	    {"destination": "/proc", "type": "proc"},
	    {"destination": "/etc/hosts", "type": "bind", "options": ["rbind", "ro"]},
	    {"destination": "/etc/resolv.conf", "source": "/bundle/sandhub-resolv.conf", "type": "bind", "options": ["ro"]},
	    {"destination": "/dev/shm", "type": "tmpfs", "options": ["noexec"]},
	    {"destination": "/work", "type": "tmpfs", "options": ["nosuid", "uid=7", "gid=8"]},
	    {"destination": "/opt/sandhub-inner", "source": "/var/lib/sandhub-node/sandhub-inner", "type": "bind", "options": ["bind", "ro", "nosuid", "nodev"]}]}`
	var gotTree, wantTree any
	if json.Unmarshal(got, &gotTree) != nil || json.Unmarshal([]byte(want), &wantTree) != nil || !reflect.DeepEqual(gotTree, wantTree) {
		t.Errorf("got %s", got)
	}
}

func TestEditRefuses(t *testing.T) {
	withOrders := func(encoded string) string { return `{"process": {"env": ["SANDHUB_ORDERS=` + encoded + `"]}}` }
	for config, want := range map[string]string{
		`{`:                                  "config.json",
		`null`:                               "is not set",
		`{"process": {"env": ["A=1"]}}`:      "is not set",
		withOrders("!"):                      "cannot be read",
		withOrders("eyJuZXciOjF9"):           "same release", // {"new":1}
		withOrders(orders.Orders{}.Encode()): "lacks a CPU limit",
	} {
		if _, _, err := edit([]byte(config), hostKernel, "/bundle"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}

func TestEditKeepsWhatItDoesNotKnow(t *testing.T) {
	parents := [][]string{{}, {"process"}, {"linux"}, {"linux", "resources"}, {"linux", "resources", "cpu"}, {"linux", "resources", "memory"}}
	rapid.Check(t, func(t *rapid.T) {
		name := "x" + rapid.String().Draw(t, "name")
		path := slices.Concat(rapid.SampledFrom(parents).Draw(t, "parent"), []string{name})
		value := rapid.SliceOf(rapid.Uint64()).Draw(t, "value") // too large for a float64
		before, after := object{}, object{}
		must(t, set(before, []string{orders.Variable + "=" + someOrders.Encode()}, "process", "env"))
		must(t, set(before, value, path...))
		data, err := json.Marshal(before)
		must(t, err)
		data, _, err = edit(data, guestKernel, "/bundle")
		must(t, err)
		must(t, json.Unmarshal(data, &after))
		if got, err := get[[]uint64](after, path...); err != nil || !slices.Equal(got, value) {
			t.Fatalf("%q became %v (%v)", path, got, err)
		}
	})
}

func must(t *rapid.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func TestBundleFlag(t *testing.T) {
	for _, line := range []string{"--root r create --bundle /b id", "create --bundle=/b id", "run -b /b id"} {
		if got := flagValue(strings.Fields(line), "--bundle", "-b"); got != "/b" {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
