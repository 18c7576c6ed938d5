//go:build e2e

package agent

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

func TestOnlyDerivedImagesThatNobodyWantsArePruned(t *testing.T) {
	if dir := os.Getenv("TESTBED_DIR"); dir == "" || !strings.Contains(os.Getenv("DOCKER_HOST"), dir) {
		t.Fatal("this test needs the testbed's Docker: e2e/testbed run go test -tags e2e ./internal/node/agent")
	}
	docker, err := client.New(client.FromEnv)
	if err != nil {
		t.Fatal(err)
	}
	defer docker.Close()
	run := func(args ...string) string {
		t.Helper()
		out, err := exec.Command("docker", args...).CombinedOutput()
		if err != nil {
			t.Fatalf("docker %s: %v: %s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	container := func(image string) string {
		id := run("create", "--network", "none", image, "true")
		t.Cleanup(func() { _ = exec.Command("docker", "rm", id).Run() })
		return id
	}
	// The base has no name, as when its tag has moved on.
	base := run("commit", container("testbed/busybox:1"))
	const foreign = derivedName + ":by-hand"
	run("commit", container("testbed/busybox:1"), foreign)
	i := newImages(docker)
	derive := func(base, workDir string) string {
		t.Helper()
		image, err := i.prepare(t.Context(), nodeapi.ImageRequest{Name: base, WorkDir: workDir, Writable: true})
		if err != nil {
			t.Fatal(err)
		}
		return image.Ref
	}
	idle, used, wanted := derive(base, "/idle"), derive("testbed/busybox:1", "/used"), derive("testbed/busybox:1", "/wanted")
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", idle, used, wanted, foreign, base).Run() })
	user := container(used)
	expect := func(when string, at time.Time, want map[string]bool) {
		t.Helper()
		if err := i.prune(t.Context(), at); err != nil {
			t.Fatal(err)
		}
		for ref, kept := range want {
			if _, err := docker.ImageInspect(t.Context(), ref); (err == nil) != kept {
				t.Errorf("%s: %s should be kept: %v, but: %v", when, ref, kept, err)
			}
		}
	}

	i = newImages(docker)
	now := time.Now()
	expect("after a restart", now.Add(-derivedLife), map[string]bool{idle: true, used: true, wanted: true})
	derive("testbed/busybox:1", "/wanted")
	expect("a day later", now, map[string]bool{idle: false, used: true, wanted: true, foreign: true, base: true})
	run("rm", user)
	expect("soon after its container", now.Add(time.Hour), map[string]bool{used: true})
	expect("a day after", now.Add(2*derivedLife), map[string]bool{used: false, wanted: false, foreign: true})
	expect("wanted again", time.Now(), map[string]bool{derive(base, "/idle"): true})
}
