//go:build e2e

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
)

// OnNomad runs a node agent, and a hub whose sandboxes run under gVisor.
// config is added to their file.
func OnNomad(t testing.TB, config string) *Hub {
	t.Helper()
	return onNomad(t, "", config)
}

func onNomad(t testing.TB, runnerConfig, config string) *Hub {
	t.Helper()
	return withAgent(t, "nomad", runnerConfig, config, purgeJobs)
}

// OnDocker is OnNomad with the Docker runner and the stock runtimes, as on a machine without set-up.
func OnDocker(t testing.TB, config string) *Hub {
	t.Helper()
	return withAgent(t, "docker", "stock_runtimes = true", config, removeContainers)
}

// OnWrappedDocker is OnDocker with the wrapper in front of each runtime.
func OnWrappedDocker(t testing.TB, config string) *Hub {
	t.Helper()
	return withAgent(t, "docker", "", config, removeContainers)
}

// withAgent calls removePool once the hub has stopped, since a running one would fill it again.
func withAgent(t testing.TB, runner, runnerConfig, config string, removePool func(*Hub)) *Hub {
	t.Helper()
	address := FreeAddress(t)
	file := WriteFile(t, "hub.hcl", fmt.Sprintf(`
		listen   = %q
		data_dir = %q
		admin_url = "http://admin.localhost:%s"
		runner %q {
		  runtime_class       = "gvisor"
		  allow_shared_kernel = true
		  %s
		}
		node { socket = %q }
		%s`, address, t.TempDir(), Port(address), runner, runnerConfig, filepath.Join(Testbed(t), "node.sock"), config))
	agent := Start(t, nomadToken("NODE"), Path("bin/sandhub-node"), "node", "--config", file)
	agent.AwaitOutput("the node agent is ready")
	h := Serve(t, address, Start(t, append(nomadToken("HUB"), Secrets...), Path("bin/sandhub"), "serve", "--config", file))
	h.Agent = agent
	t.Cleanup(func() {
		h.StopSandboxes()
		pooled := slices.ContainsFunc(h.Sandboxes(), func(s api.Sandbox) bool { return s.Pooled })
		h.Stop(syscall.SIGTERM)
		if pooled {
			removePool(h)
		}
	})
	return h
}

// nomadToken is the environment of a program that has only its role's policy from nomad/acl.
func nomadToken(role string) []string {
	return []string{"NOMAD_TOKEN=" + os.Getenv("TESTBED_"+role+"_TOKEN")}
}

func purgeJobs(h *Hub) {
	for _, job := range strings.Fields(Run(h.t, "nomad", "job", "status")) {
		if strings.HasPrefix(job, "sandhub-") {
			Run(h.t, "nomad", "job", "stop", "-purge", job)
			_ = exec.Command("sh", "-c", `docker ps -aq --filter "label=sandhub.job=$0" | xargs -r docker rm -f`, job).Run()
		}
	}
}

func removeContainers(h *Hub) {
	h.Agent.Stop(syscall.SIGTERM) // which may be about to create one
	_ = exec.Command("sh", "-c", `docker ps -aq --filter label=sandhub.job | xargs -r docker rm -fv`).Run()
}
