package cgroups

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func tree(t *testing.T, files map[string]string) (root string) {
	root = t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return root
}

func TestEachDiskIsCappedAndFreedUnderEitherVersion(t *testing.T) {
	const v1, v1Lines = "sys/fs/cgroup/blkio/docker/c1/blkio.throttle.", "7:0 5000\n8:16 5000\n7:0 0\n8:16 0\n"
	for listed, want := range map[string]map[string]string{
		"7:blkio:/docker/c1\n0::/\n": {v1 + "read_bps_device": v1Lines, v1 + "write_bps_device": v1Lines},
		"0::/system.slice/docker-c1.scope\n": {
			"sys/fs/cgroup/system.slice/docker-c1.scope/io.max": "7:0 rbps=5000 wbps=5000\n8:16 rbps=5000 wbps=5000\n" +
				"7:0 rbps=max wbps=max\n8:16 rbps=max wbps=max\n",
		},
	} {
		files := map[string]string{"proc/7/cgroup": listed}
		for name := range want {
			files[name] = ""
		}
		root := tree(t, files)
		throttle, err := FindThrottle(root, 7, "c1", []string{"7:0", "8:16"})
		if err != nil || throttle.Set(5000) != nil || throttle.Lift() != nil {
			t.Fatalf("%q failed: %v", listed, err)
		}
		for name, lines := range want {
			if got, _ := os.ReadFile(filepath.Join(root, name)); string(got) != lines {
				t.Errorf("%s has %q", name, got)
			}
		}
	}
}

func TestACapThatWouldNotHoldIsAnError(t *testing.T) {
	for listed, want := range map[string]string{
		"0::/system.slice/containerd.service\n": "no cgroup of its own",
		"0::/docker/c1\n":                       "needs the cgroup controller io",
	} {
		root := tree(t, map[string]string{"proc/7/cgroup": listed, "sys/fs/cgroup/docker/c1/cpu.max": ""})
		throttle, err := FindThrottle(root, 7, "c1", []string{"7:0"})
		if err == nil {
			err = throttle.Set(5000)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", listed, err, want)
		}
	}
}

func TestPartitionsGiveTheirDisk(t *testing.T) {
	root := tree(t, map[string]string{
		"sda/dev": "8:0\n", "loop3/dev": "7:3\n",
		"sda/sda1/dev": "8:1\n", "sda/sda1/partition": "1\n", "sda/sda2/dev": "8:2\n", "sda/sda2/partition": "2\n",
	})
	if err := os.Symlink("sda/sda1", root+"/8:1"); err != nil {
		t.Fatal(err)
	}
	if got, err := wholeDisks([]string{root + "/8:1", root + "/loop3", root + "/sda/sda2"}); !slices.Equal(got, []string{"7:3", "8:0"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
