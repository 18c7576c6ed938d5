//go:build e2e

package isolation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

// cgroupFile finds a process's setting from the host's side, under either cgroup version.
func cgroupFile(t *testing.T, pid, controller, v1File, v2File string) (file string) {
	for line := range strings.Lines(nodetest.Host(t, "cat", "/proc/"+pid+"/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if strings.Contains(","+parts[1]+",", ","+controller+",") {
			file = filepath.Join("/sys/fs/cgroup", controller, parts[2], v1File)
			break
		}
		file = filepath.Join("/sys/fs/cgroup", parts[2], v2File)
	}
	return file
}

// cgroupValue reads the first word of a setting.
func cgroupValue(t *testing.T, pid, controller, v1File, v2File string) string {
	value, err := os.ReadFile(cgroupFile(t, pid, controller, v1File, v2File))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(value))[0]
}

func TestLimitsAreInTheCgroup(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		spec := nodetest.Spec(class)
		spec.Limits.MemoryBytes = 150<<20 + 8192 // not what Nomad would set
		id := h.Run(spec)
		if class == "kata" { // they are the guest's
			h.Want(id, "cd /sys/fs/cgroup; cat cpu.max memory.max; ulimit -Hu", "70000 100000\n157294592\n300")
			return
		}
		pid := h.Inspect(id, "{{.State.Pid}}")
		for _, limit := range [][4]string{
			{"cpu", "cpu.cfs_quota_us", "cpu.max", "70000"},
			{"memory", "memory.limit_in_bytes", "memory.max", "157294592"},
			{"pids", "pids.max", "pids.max", map[string]string{"runc": "300", "gvisor": "5312"}[class]},
		} {
			if got := cgroupValue(t, pid, limit[0], limit[1], limit[2]); got != limit[3] {
				t.Errorf("the %s limit is %s, want %s", limit[0], got, limit[3])
			}
		}
		if got := cgroupValue(t, pid, "memory", "memory.memsw.limit_in_bytes", "memory.swap.max"); got != "157294592" && got != "0" {
			t.Errorf("the swap limit is %s", got)
		}
	})
}

func TestSandboxHasNoPrivilegeAndNothingOfNomad(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		id := h.Run(nodetest.Spec(class, "sleep", "3600"))
		h.Want(id, "id -u; id -g; pwd; echo $HOME", "1000\n1000\n/home/sandbox\n/home/sandbox")
		h.Want(id, "grep -h ^Cap /proc/1/status /proc/self/status | cut -f2 | sort -u", "0000000000000000")
		h.Want(id, "{ env; tr '\\0' '\\n' </proc/1/environ; } | grep -c -e NOMAD -e SANDHUB_ORDERS", "0")
		h.Want(id, "grep -c -E ' /(alloc|local|secrets) ' /proc/mounts; find /alloc /local /secrets -mindepth 1 2>/dev/null", "0")
		h.Want(id, "grep -E ' (/|/etc/hosts) ' /proc/mounts | cut -d' ' -f4 | cut -c1-2", "ro\nro")
		h.Want(id, "cp /bin/busybox /tmp/echo && /tmp/echo tmp && cp /bin/busybox echo && ./echo home", "tmp\nhome")
		if class != "gvisor" { // it does not show it, and honours no setuid bit
			h.Want(id, "grep -h NoNewPrivs /proc/1/status /proc/self/status | cut -f2", "1\n1")
		}
		if shared := h.Sh(id, "uname -r") == nodetest.Host(t, "uname", "-r"); shared != (class == "runc") {
			t.Errorf("shares the host's kernel: %v", shared)
		}
	})
}

func TestDiskIsWritableUpToItsLimit(t *testing.T) {
	image := buildImage(t, "mkdir -p /course/deep; echo old >/course/deep/notes; ln /course/deep/notes /course/link; chmod 444 /course/link",
		"WORKDIR /course", "VOLUME /course")
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		spec := nodetest.Spec(class)
		spec.Image, spec.Limits.DiskBytes = image, 40*mebibyte
		id := h.Run(spec)
		h.Want(id, "pwd; echo new >>deep/notes; cat link; cp /bin/busybox echo && ./echo ran", "/course\nold\nnew\nran")
		h.Sh(id, "dd if=/dev/zero of=/tmp/small bs=1M count=5 conv=fsync")
		for _, file := range []string{"/course/big", "/tmp/big"} {
			if output, ok := h.Try(id, "dd if=/dev/zero bs=1M count=80 conv=fsync of="+file); ok {
				t.Errorf("80 MiB went into %s: %s", file, output)
			}
		}
	})
}

func TestASandboxOutlivesAFullDisk(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h, spec := newHub(t), nodetest.Spec(class)
		spec.Limits.DiskBytes = 64 * mebibyte
		id := h.Run(spec)
		if output, ok := h.Try(id, "dd if=/dev/zero of=f bs=1M count=100 conv=fsync"); ok {
			t.Errorf("it all went in: %s", output)
		}
		nodetest.Eventually(t, "room to write again", func() bool {
			_, ok := h.Try(id, "rm -f f; sync; dd if=/dev/zero of=f bs=1M count=8 conv=fsync")
			return ok
		})
	})
}

func TestUntaggedLocalImageKeepsItsUserAndCommand(t *testing.T) {
	const accounts = `mkdir -p /etc; printf 'toor:x:0:0::/:\nada:x:1234:99::/:\n' >/etc/passwd`
	for user, want := range map[string]string{"ada": "1234 99", "toor": "1000 1000"} {
		t.Run(user, func(t *testing.T) {
			h := newHub(t)
			spec := nodetest.Spec("gvisor")
			spec.Image = buildImage(t, accounts, "USER "+user, `ENTRYPOINT ["sh", "-c"]`, `CMD ["echo $(id -u) $(id -g); exit 3"]`)
			spec.Port = 8100
			h.Launch(spec)
			if failure := h.Await(spec.ID, sandbox.Ended).Failure; failure.ExitCode != 3 || failure.Output != want+"\n" {
				t.Errorf("got %#v, want the output %q", failure, want)
			}
		})
	}
}

func TestAnyWorkDirIsUsable(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		for _, disk := range []int64{0, 40 * mebibyte} {
			for _, dir := range []string{"/www", "/new/${NOMAD_JOB_ID} $${x} %{y}"} {
				spec := nodetest.Spec(class)
				spec.WorkDir, spec.Limits.DiskBytes = dir, disk
				h.Want(h.Run(spec), `touch "$HOME/made" && ls made && pwd`, "made\n"+dir)
			}
		}
	})
}
