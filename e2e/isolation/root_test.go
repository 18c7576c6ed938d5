//go:build e2e

package isolation

import (
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// asRoot runs a test under each runtime that has a kernel of its own.
func asRoot(t *testing.T, test func(*testing.T, *testHub, sandbox.Spec)) {
	for _, class := range slices.DeleteFunc(slices.Clone(nodetest.Runtimes), func(class string) bool { return class == "runc" }) {
		t.Run(class, func(t *testing.T) {
			spec := nodetest.Spec(class)
			spec.User = sandbox.Root
			test(t, newHub(t), spec)
		})
	}
}

func TestRootHasNoSayOverMounts(t *testing.T) {
	const script = `try() { if "$@" >/dev/null 2>&1; then echo "$1"; fi; }
		mkdir /tmp/in; try mount -t tmpfs none /tmp/in; try chroot / true; try hostname other`
	control, _ := exec.Command("docker", "run", "--rm", "--network=none", "--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined", "testbed/busybox:1", "sh", "-c", script).Output()
	if got := strings.Fields(string(control)); len(got) != 3 {
		t.Errorf("with the capabilities, it could only %q", got)
	}
	asRoot(t, func(_ *testing.T, h *testHub, spec sandbox.Spec) {
		id := h.Run(spec)
		h.Want(id, "id -u; id -g; echo $HOME; touch f; chown 5:6 f; stat -c %u:%g f", "0\n0\n/home/sandbox\n5:6")
		// CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID and SETUID, and so none over the network.
		h.Want(id, "grep -E '^Cap(Eff|Bnd)' /proc/self/status | cut -f2 | sort -u", "00000000000000fb")
		h.Want(id, script, "")
		h.Want(id, "for f in /opt/sandhub-inner /etc/hosts /bin/busybox; do [ -f $f ] || echo no $f; chmod 777 $f && echo $f; done 2>/dev/null", "")
	})
}

func TestRootIsRefusedUnderRunc(t *testing.T) {
	spec := nodetest.Spec("runc")
	spec.User = sandbox.Root
	h := newHub(t)
	failure, refused := errors.AsType[*sandbox.Failure](h.Start(t.Context(), spec))
	if !refused || !strings.Contains(failure.Detail, `user "root"`) || h.Container(spec.ID) != "" {
		t.Errorf("got %v", failure)
	}
}

func TestAUserByNumberOwnsTheWorkingFolder(t *testing.T) {
	image := buildImage(t, `mkdir -p /etc /course; echo 'ada:x:1234:99::/:' >/etc/passwd`, "WORKDIR /course", "USER 7")
	h := newHub(t)
	for user, c := range map[string]struct {
		disk int64
		want string
	}{"1234": {40 * mebibyte, "1234 99"}, "4321": {0, "4321 4321"}} {
		spec := nodetest.Spec(nodetest.Runtimes[0])
		spec.Image, spec.User, spec.Limits.DiskBytes = image, user, c.disk
		h.Want(h.Run(spec), "touch made && echo $(id -u) $(id -g)", c.want)
	}
}

// serveRepository offers the package greeter, which makes a user and gives it a folder.
func serveRepository(t *testing.T, w *world) {
	dir := t.TempDir()
	nodetest.Host(t, "env", "-C", dir, "sh", "-ec", `mkdir -p deb/DEBIAN deb/usr/bin
		printf 'Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: greets\n' | tee deb/DEBIAN/control >Packages
		printf '#!/bin/sh -e\nuseradd --system greeter\ninstall -d -m 2750 -o greeter -g greeter /var/lib/greeter\n' >deb/DEBIAN/postinst
		printf '#!/bin/sh\necho hello from $(find /var/lib/greeter -printf "%%u %%m")\n' >deb/usr/bin/greet
		chmod -R 755 deb; dpkg-deb --build --root-owner-group deb greeter.deb
		printf 'Filename: ./greeter.deb\nSize: %s\nSHA256: %.64s\n' $(stat -c %s greeter.deb) $(sha256sum <greeter.deb | cut -c-64) >>Packages`)
	rig.InNamespace(t, "/run/netns/"+w.namespace, func() {
		listener := must(net.Listen("tcp", ":8080"))
		t.Cleanup(func() { _ = listener.Close() })
		go func() { _ = http.Serve(listener, http.FileServer(http.Dir(dir))) }()
	})
}

func TestRootInstallsAPackageWithApt(t *testing.T) {
	serveRepository(t, newWorld(t))
	const image = "testbed/debian"
	nodetest.Host(t, "sh", "-ec", `docker image inspect "$1" >/dev/null 2>&1 || docker import --change 'ENV PATH=/usr/sbin:/usr/bin' "$0" "$1"`,
		filepath.Join(os.Getenv("TESTBED_TOOLS"), "test-host.tar"), image)
	asRoot(t, func(_ *testing.T, h *testHub, spec sandbox.Spec) {
		spec.Image, spec.Limits.DiskBytes, spec.Limits.MemoryBytes = image, 512*mebibyte, 512*mebibyte
		spec.Egress, _ = egress.Parse([]string{"files.example.com:8080"})
		id := h.Run(spec)
		h.Sh(id, `rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] http://files.example.com:8080/ ./' >/etc/apt/sources.list
			apt-get update && apt-get install -y greeter`)
		h.Want(id, "greet", "hello from greeter 2750")
	})
}
