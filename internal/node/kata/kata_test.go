package kata

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// The values that Kata 4.1.0 comes with, and 3.32 but for the first.
const (
	version4 = "[hypervisor.qemu]\noverhead_memory = 32\n" + rest
	version3 = "[hypervisor.qemu]\n" + rest
	rest     = `seccomp_sandbox = ""
[agent.kata]
reconnect_timeout_ms = 3000
create_container_timeout = 30
[runtime]
disable_guest_seccomp = true
sandbox_cgroup_only = true
static_sandbox_resource_mgmt = true
`
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
		t.Fatal("cannot write", path)
	}
	return path
}

func withDropIn(t *testing.T, stock string) (config, dropIn string) {
	t.Helper()
	config = write(t, filepath.Join(t.TempDir(), "configuration.toml"), stock)
	content, err := DropIn(config)
	if err != nil {
		t.Fatal(err)
	}
	write(t, DropInPath(config), string(content))
	return config, string(content)
}

func TestTheDropInMendsAllThatTheStockSettingsLack(t *testing.T) {
	for stock, lacks := range map[string]int{version4: 6, version3: 5} {
		config, dropIn := withDropIn(t, stock)
		if found, err := Shortcomings(config); len(found) > 0 || err != nil {
			t.Errorf("with the drop-in: %q, %v", found, err)
		}
		if strings.Contains(dropIn, "overhead_memory") != (stock == version4) {
			t.Errorf("for\n%s\nit is\n%s", stock, dropIn)
		}
		_ = os.RemoveAll(dropInDir(config))
		if found, err := Shortcomings(config); len(found) != lacks || err != nil {
			t.Errorf("without it: %q, %v", found, err)
		}
	}
}

func TestOnlyALaterAndWeakerFileOverridesTheDropIn(t *testing.T) {
	for _, test := range []struct{ name, content, want string }{
		{"10-earlier.toml", "[runtime]\ndisable_guest_seccomp = true", ""},
		{"90-stronger.toml", "[hypervisor.qemu]\noverhead_memory = 512\nlog_level = \"error\"", ""},
		{"90-weaker.toml", "[runtime]\r\ndisable_guest_seccomp = true\r\n", "disable_guest_seccomp"},
		{"left-by-an-editor~", "agent.kata.log_level = \"debug\"", "log_level"},
		{"90-filter.toml", `hypervisor.qemu.seccomp_sandbox = "on,spawn=allow"`, "seccomp_sandbox"},
		{"90-cgroups.toml", "runtime.sandbox_cgroup_only = false", "sandbox_cgroup_only"},
		{"90-size.toml", "runtime.static_sandbox_resource_mgmt = false", "static_sandbox_resource_mgmt"},
		{"90-broken.toml", "[runtime", "90-broken.toml"},
	} {
		config, _ := withDropIn(t, version4)
		write(t, filepath.Join(dropInDir(config), test.name), test.content)
		found, err := Shortcomings(config)
		if err != nil {
			found = append(found, err.Error())
		}
		if got := strings.Join(found, "\n"); len(found) != min(len(test.want), 1) || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestADropInBesideALinkIsNotInForce(t *testing.T) {
	link, _ := withDropIn(t, version4)
	if os.Remove(link) != nil || os.Symlink(write(t, filepath.Join(t.TempDir(), "real.toml"), version4), link) != nil {
		t.Fatal("cannot make the link")
	}
	if found, err := Shortcomings(link); len(found) == 0 {
		t.Errorf("it finds nothing: %v", err)
	}
}

// A kernel keeps 64 bytes for each page of 4 KiB.
func TestAVMGrowsFasterThanItsKernelsTables(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		memory := rapid.Int64Range(128<<20, 1<<42).Draw(t, "memory")
		if growth := GrowthBytes(memory); growth < memory/64 || growth > memory/16 || growth%(2<<20) != 0 {
			t.Fatalf("it grows by %d", growth)
		}
	})
}
