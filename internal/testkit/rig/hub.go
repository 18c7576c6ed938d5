//go:build e2e

package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// Secrets is the environment that gives a hub the secrets of package hubtest.
var Secrets = []string{"SANDHUB_API_TOKEN=" + hubtest.Token, "SANDHUB_WORKSHOP_KEY=" + hubtest.Key, "SANDHUB_ADMIN_KEY=" + hubtest.AdminKey}

// WebApp is the HCL for an app, in Image, that answers "hello".
const WebApp = `app = { command = ["serve", ":{port}", "/www"], strip_prefix = true }`

// A Hub is bin/sandhub, serving.
type Hub struct {
	*Process
	URL     string
	API     *api.Client
	Agent   *Process // on Nomad or Docker
	DataDir string   // if it is Local

	t testing.TB
}

// Dev runs `sandhub dev`.
func Dev(t testing.TB, env []string, args ...string) *Hub {
	t.Helper()
	address := FreeAddress(t)
	return Serve(t, address, Start(t, env, append([]string{Path("bin/sandhub"), "dev", "--listen", address}, args...)...))
}

// Local runs a hub with the process runner, Python in its PATH, and config as its file.
func Local(t testing.TB, config string) *Hub {
	t.Helper()
	return LocalBuild(t, "sandhub", config)
}

// LocalBuild is Local with another of the programs in bin.
func LocalBuild(t testing.TB, program, config string) *Hub {
	t.Helper()
	return LocalIn(t, program, t.TempDir(), config)
}

// LocalIn is LocalBuild with a data folder of the caller's.
func LocalIn(t testing.TB, program, dataDir, config string) *Hub {
	t.Helper()
	address := FreeAddress(t)
	file := WriteFile(t, "hub.hcl", fmt.Sprintf("listen = %q\ndata_dir = %q\nadmin_url = \"http://admin.localhost:%s\"\n%s", address, dataDir, Port(address), config))
	h := Serve(t, address, Start(t, append([]string{WithPython}, Secrets...), Path("bin/"+program), "serve", "--config", file))
	h.DataDir = dataDir
	t.Cleanup(func() {
		profiles, _ := h.API.Profiles(context.Background())
		for _, p := range profiles {
			p.WarmPoolSize = nil
			_, _ = h.API.PutProfile(context.Background(), p.Name, p.ProfileSpec)
		}
		h.StopSandboxes()
		Eventually(t, func() error {
			if slices.ContainsFunc(h.Sandboxes(), func(s api.Sandbox) bool { return s.Pooled }) {
				return errors.New("the pool is not empty")
			}
			return nil
		})
	})
	return h
}

// Crash kills the hub, and starts it again.
func (h *Hub) Crash() {
	h.t.Helper()
	h.Stop(syscall.SIGKILL)
	h.Resume()
	h.AwaitHealth()
}

// HoldSocket restarts the hub with a socket that the test keeps open, as a socket unit would.
func (h *Hub) HoldSocket() {
	h.t.Helper()
	h.Stop(syscall.SIGTERM)
	listener, err := net.Listen("tcp", strings.TrimPrefix(h.URL, "http://"))
	if err != nil {
		h.t.Fatal(err)
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { _ = file.Close() })
	h.files, h.args = []*os.File{file}, append([]string{"sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"`, "sh"}, h.args...)
	h.Resume()
	h.AwaitHealth()
}

// User returns a client with a new token for a user.
func (h *Hub) User(name string) *api.Client {
	h.t.Helper()
	issued, err := h.API.CreateToken(context.Background(), api.TokenSpec{User: name})
	if err != nil {
		h.t.Fatal(err)
	}
	return &api.Client{Endpoint: h.URL, Token: issued.Secret}
}

// Serve waits for a hub that has been started.
func Serve(t testing.TB, address string, p *Process) *Hub {
	t.Helper()
	h := &Hub{Process: p, URL: "http://" + address, t: t}
	h.API = &api.Client{Endpoint: h.URL, Token: hubtest.Token}
	h.AwaitHealth()
	return h
}

// AwaitHealth waits until the hub answers.
func (h *Hub) AwaitHealth() {
	h.t.Helper()
	Eventually(h.t, func() error {
		resp, err := http.Get(h.URL + "/hub/health")
		if err == nil {
			_ = resp.Body.Close()
		}
		return err
	})
}

// Browser returns a plain HTTP client with no cookies.
func (h *Hub) Browser() *hubtest.Browser { return hubtest.NewBrowser(h.t, h.URL) }

// Sandboxes lists the hub's sandboxes.
func (h *Hub) Sandboxes() []api.Sandbox {
	h.t.Helper()
	all, err := h.API.Sandboxes(context.Background())
	if err != nil {
		h.t.Fatal(err)
	}
	return all
}

// AwaitPool waits until the warm pool has that many sandboxes ready, and returns them.
func (h *Hub) AwaitPool(size int) (ready []api.Sandbox) {
	h.t.Helper()
	Eventually(h.t, func() error {
		ready = slices.DeleteFunc(h.Sandboxes(), func(s api.Sandbox) bool { return !s.Pooled || s.State != api.StateRunning })
		if len(ready) != size {
			return fmt.Errorf("the pool has %d ready", len(ready))
		}
		return nil
	})
	return ready
}

// StopSandboxes stops the sandbox of every seat, and waits until they have ended.
func (h *Hub) StopSandboxes() {
	h.t.Helper()
	Eventually(h.t, func() (err error) {
		for _, s := range h.Sandboxes() {
			if s.State != api.StateEnded && !s.Pooled {
				_, err = h.API.StopSandbox(context.Background(), s.ID)
				err = fmt.Errorf("sandbox %s is %s (%w)", s.ID, s.State, err)
			}
		}
		return err
	})
}

// Container returns the id of a sandbox's container, or "".
func Container(t testing.TB, sandboxID string) string {
	t.Helper()
	for line := range strings.Lines(Run(t, "docker", "ps", "--all", "--no-trunc", "--format", "{{.ID}} {{.Labels}}")) {
		if id, labels, _ := strings.Cut(line, " "); strings.Contains(labels, sandboxID) {
			return id
		}
	}
	return ""
}
