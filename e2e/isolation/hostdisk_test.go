//go:build e2e

package isolation

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

// Docker gives a container files and folders of the host that no limit covers.

// eachRoot runs a test in a sandbox with a read-only root, and in one with a disk.
func eachRoot(t *testing.T, image string, test func(t *testing.T, h *testHub, id string)) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		for _, disk := range []int64{0, 40 * mebibyte} {
			spec := nodetest.Spec(class)
			spec.Image, spec.Limits.DiskBytes = image, disk
			test(t, h, h.Run(spec))
			h.Remove(spec.ID)
		}
	})
}

// plainContainer is a control: what Docker does when it is not told otherwise.
func plainContainer(t *testing.T, image string) string {
	container := nodetest.Host(t, "docker", "run", "-d", "--network=none", "--cap-drop=all", "--user=1000", image, "sleep", "3600")
	t.Cleanup(func() { nodetest.Host(t, "docker", "rm", "-fv", container) })
	return container
}

func TestDockersFilesInEtcCannotBeWrittenEvenByTheirOwner(t *testing.T) {
	const files = "/etc/hosts /etc/hostname /etc/resolv.conf"
	written := func(t *testing.T, container string) string {
		const script = "for f in " + files + "; do cat $f >/dev/null || exit; if (echo >>$f) 2>/dev/null; then echo $f; fi; done"
		return strings.Join(strings.Fields(nodetest.Host(t, "docker", "exec", "--user=0", container, "sh", "-c", script)), " ")
	}
	if got := written(t, plainContainer(t, "testbed/busybox:1")); got != files {
		t.Errorf("the control wrote only to %q", got)
	}
	eachRoot(t, "testbed/busybox:1", func(t *testing.T, h *testHub, id string) {
		if got := written(t, h.Container(id)); got != "" {
			t.Errorf("it wrote to %s", got)
		}
	})
}

func TestAnImagesVolumesAreNoWayToTheHostsDisk(t *testing.T) {
	// Also the working folder and /tmp, which get mounts of their own, a folder within one, and a name that is not clean.
	image := buildImage(t, "mkdir -p -m 1777 /data /course /course/inner /odd", "WORKDIR /course", `VOLUME ["/data", "/course", "/course/inner", "/tmp", "/www/../odd/"]`)
	volumes := func(pattern string) []string {
		return must(filepath.Glob(filepath.Join(nodetest.Testbed, "docker/volumes/*/_data", pattern)))
	}
	reached := func(container string) []string {
		mark := nodetest.NewID()
		_ = exec.Command("docker", "exec", container, "sh", "-c", "for d in /data /course /course/inner /tmp /odd; do touch $d/"+mark+"; done").Run()
		return volumes(mark)
	}
	if got := reached(plainContainer(t, image)); len(got) != 5 {
		t.Errorf("the control reached only %q", got)
	}
	before := len(volumes(""))
	eachRoot(t, image, func(t *testing.T, h *testHub, id string) {
		if got := reached(h.Container(id)); len(got) > 0 {
			t.Errorf("it wrote to %q", got)
		}
		if output, ok := h.Try(id, "touch /course/own /tmp/own"); !ok {
			t.Errorf("its own folders are of no use: %s", output)
		}
	})
	if left := len(volumes("")) - before; left > 0 {
		t.Errorf("%d volumes are left behind", left)
	}
}
