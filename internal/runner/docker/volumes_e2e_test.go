//go:build e2e

package docker

import (
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestAVolumeOfTheImageKeepsItsFilesAndIsNoFolderOfTheHost(t *testing.T) {
	image := "testbed/volumes:" + newID()
	made := rig.Run(t, "docker", "create", rig.Image, "true")
	rig.Run(t, "docker", "commit", "--change", "VOLUME /www", "--change", "WORKDIR /www", "--change", "ENV FROM_IMAGE=yes", "--change", `CMD ["sleep", "600"]`, made, image)
	rig.Run(t, "docker", "rm", made)
	t.Cleanup(func() { rig.Run(t, "docker", "rmi", image) })
	const mounts = `{{range .Mounts}}{{.Type}}:{{.RW}} {{end}}`
	control := rig.Run(t, "docker", "create", image)
	if got := rig.Run(t, "docker", "inspect", "--format", mounts, control); got != "volume:true" {
		t.Errorf("Docker by itself mounts %q", got)
	}
	rig.Run(t, "docker", "rm", "--volumes", control)

	h := newMachine(t, "").hub(newID())
	spec := newSpec(64)
	spec.Image, spec.Port, spec.Limits.DiskBytes = image, 80, 16*mebibyte
	id := h.run(spec)
	if got := h.sh(id, `cat index.html; echo $FROM_IMAGE; cat /proc/1/comm; dd if=/dev/zero of=f bs=1M count=64 conv=fsync || true`); !strings.HasPrefix(got, "hello\nyes\nsleep\n") ||
		!strings.Contains(got, "quota exceeded") {
		t.Errorf("got %s", got)
	}
	if got := rig.Run(t, "docker", "inspect", "--format", mounts, h.prefix+id); strings.Contains(got, ":true") {
		t.Errorf("it mounts %q", got)
	}
	if want, _ := h.ImageID(t.Context(), image); h.await(id, sandbox.Running).ImageID != want {
		t.Errorf("its image is not %s, which would show as drift", want)
	}
}
