//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func expectText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %.2000q", part, got)
		}
	}
}

func notebook(t *testing.T, c *api.Client, id string, spec api.NotebookSpec) api.Notebook {
	t.Helper()
	n, err := c.PutNotebook(t.Context(), id, spec)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func putProfile(t *testing.T, hub *rig.Hub, name string, spec api.ProfileSpec) {
	t.Helper()
	if _, err := hub.API.PutProfile(t.Context(), name, spec); err != nil {
		t.Fatal(err)
	}
}

func awaitEnd(t *testing.T, hub *rig.Hub, id string) (reason api.Reason) {
	t.Helper()
	rig.Eventually(t, func() error {
		s, err := hub.API.Sandbox(t.Context(), id)
		if s.State != api.StateEnded {
			return fmt.Errorf("sandbox %s is %s (%w)", id, s.State, err)
		}
		reason = *s.Reason
		return nil
	})
	return reason
}

// begin runs a cell that prints, in the background, and returns once it has printed.
func begin(t *testing.T, c *api.Client, id, code string) (end func() api.Output) {
	t.Helper()
	printed, done := make(chan struct{}), make(chan api.Output, 1)
	once := sync.OnceFunc(func() { close(printed) })
	go func() {
		last, _ := c.Execute(t.Context(), id, "print(1, flush=True)\n"+code, func(api.Output) { once() })
		once()
		done <- last
	}()
	<-printed
	return func() api.Output { return <-done }
}

func TestAKernelKeepsItsStateUntilItIsRestarted(t *testing.T) {
	hub := rig.Local(t, "")
	ctx, ada := t.Context(), hub.User("ada")
	putProfile(t, hub, "lab", api.ProfileSpec{Hidden: []string{"pids"}})
	expectText(t, rig.Cell(t, ada, "a", "x = 41; print('out'); x + 1"), "out", "42")
	var plot string
	_, _ = ada.Execute(ctx, "a", "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()", func(o api.Output) { plot += string(o.Data["image/png"]) })
	expectText(t, plot, "iVBORw0KGgo")
	if _, last := rig.TryCell(t, ada, "a", "1/0"); last.ErrorName != "ZeroDivisionError" {
		t.Errorf("got %+v", last)
	}

	// It outlives the hub, in the middle of a cell that the next hub can interrupt.
	end := begin(t, ada, "a", "import time; time.sleep(600)")
	hub.Crash()
	end()
	rig.Eventually(t, func() error {
		_, _ = ada.InterruptKernel(ctx, "a")
		quick, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := ada.Execute(quick, "a", "pass", func(api.Output) {})
		return err
	})
	expectText(t, rig.Cell(t, ada, "a", "x"), "41")

	putProfile(t, hub, "lab", api.ProfileSpec{Memory: new("2Gi"), Pids: new(int64(777)), Hidden: []string{"pids"}})
	n := notebook(t, ada, "a", api.NotebookSpec{})
	if n.Status != "running" || *n.StartedWith.Memory != "1Gi" || *n.Profile.Memory != "2Gi" || strings.Contains(*n.Drift, "777") {
		t.Errorf("got %+v", n)
	}
	expectText(t, *n.Drift, "memory from 1Gi to 2Gi")
	if n, err := ada.RestartKernel(ctx, "a"); err != nil || n.Drift != nil || rig.Cell(t, ada, "a", "'x' in dir()") != "False" {
		t.Errorf("got %+v, %v", n, err)
	}
	text, _ := rig.TryCell(t, ada, "a", "import os; os._exit(7)")
	expectText(t, text, "KernelDied", "code 7")
	expectText(t, rig.Cell(t, ada, "a", "'again'"), "again")
	if n, err := ada.StopKernel(ctx, "a"); err != nil || n.Status != "idle" {
		t.Errorf("got %+v, %v", n, err)
	}
}

func TestMaxRuntimeInterruptsAndKillsOnlyIfItMust(t *testing.T) {
	hub := rig.Local(t, `profile "lab" { max_runtime = 2 }`)
	ada := hub.User("ada")
	text, _ := rig.TryCell(t, ada, "a", "x = 41\nwhile True: pass")
	expectText(t, text, "max_runtime (2s)", "KeyboardInterrupt")
	expectText(t, rig.Cell(t, ada, "a", "x"), "41")
	deaf := begin(t, ada, "b", "import os, time; time.sleep(0.2); os.execvp('sleep', ['sleep', '600'])") // which closes its sockets
	id := notebook(t, ada, "a", api.NotebookSpec{}).Sandbox
	text, _ = rig.TryCell(t, ada, "a", "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)")
	expectText(t, text, "KernelDied", "did not stop", awaitEnd(t, hub, id).Detail)
	expectText(t, deaf().ErrorValue, "max_runtime (2s)", "does not answer")
}

func TestAHostileKernelCostsTheHubNothing(t *testing.T) {
	hub := rig.Local(t, "")
	ada := hub.User("ada")
	expectText(t, rig.Cell(t, ada, "a", "print('x' * 200_000_000)"), "was left out")
	if _, last := rig.TryCell(t, ada, "a", "raise ValueError('x' * 5_000_000)"); last.ErrorName != "ReplyTooLarge" {
		t.Errorf("got %.200v", last)
	}
	received := 0
	_, err := ada.Execute(t.Context(), "a", "while True: print('x' * 100_000, flush=True)", func(o api.Output) {
		if received += len(o.Text); received > 200e6 && received-len(o.Text) <= 200e6 {
			_, _ = ada.InterruptKernel(t.Context(), "a")
		}
	})
	if size := hub.ResidentMiB(); err != nil || received < 200e6 || size > 80 {
		t.Errorf("after %d bytes the hub has %.0f MiB: %v", received, size, err)
	}

	// It writes past its own library, to each connection that it has.
	text, _ := rig.TryCell(t, ada, "a", `
import os, socket, stat, time
for fd in range(3, 200):
    try:
        if stat.S_ISSOCK(os.fstat(fd).st_mode) and (s := socket.socket(fileno=os.dup(fd))).getsockname().endswith("9102"):
            s.send(b"\x02" + (1 << 40).to_bytes(8, "big"))
    except (OSError, AttributeError, TypeError): pass
time.sleep(600)`)
	expectText(t, text, "KernelDied", "announced a frame of 1099511627776 bytes")
}

func attach(t *testing.T, hub *rig.Hub, c *api.Client, id string) *websocket.Conn {
	t.Helper()
	const kernels = "/api/compute/gateway/api/kernels"
	page := hub.Browser().Do("POST", kernels, `{"name": "python3", "env": {"KERNEL_NOTEBOOK": "`+id+`"}}`, "Authorization", "token "+c.Token).Expect(t, 201)
	conn, _, err := websocket.Dial(t.Context(), hub.URL+kernels+"/"+strings.Split(page.Body, `"`)[3]+"/channels",
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"token " + c.Token}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

func TestAKernelIsReapedOnlyWithNoCellAndNoClient(t *testing.T) {
	hub := rig.Local(t, "")
	ada, grace := hub.User("ada"), hub.User("grace")
	soon := api.NotebookSpec{Metadata: &api.NotebookMetadata{IdleTimeout: 1}}
	notebook(t, ada, "attached", api.NotebookSpec{Editors: &[]string{"grace"}})
	conn := attach(t, hub, grace, "attached")
	attached := notebook(t, ada, "attached", soon).Sandbox
	end := begin(t, ada, "busy", "import time; time.sleep(3)")
	busy := notebook(t, ada, "busy", soon).Sandbox
	if last := end(); last.Status != "ok" || awaitEnd(t, hub, busy).Cause != "idle" || notebook(t, ada, "attached", soon).Sandbox != attached {
		t.Errorf("got %+v, and %+v", last, hub.Sandboxes())
	}
	notebook(t, ada, "attached", api.NotebookSpec{Editors: &[]string{}}) // which sends her away
	for _, _, err := conn.Read(t.Context()); err == nil; _, _, err = conn.Read(t.Context()) {
	}
	expectText(t, awaitEnd(t, hub, attached).Cause, "idle")
}

func TestASharedKernelGivesEachNotebookItsOwnOutputs(t *testing.T) {
	hub := rig.Local(t, `
		default_profile = "pad"
		profile "pad" { shared = true }
		profile "own" {}`)
	ada, grace := hub.User("ada"), hub.User("grace")
	listener := attach(t, hub, grace, "b")
	expectText(t, rig.Cell(t, ada, "a", "x = 41; print('for ada')"), "for ada")
	end := begin(t, ada, "a", "import time; time.sleep(1)")
	_, _ = grace.InterruptKernel(t.Context(), "b")
	_, _ = grace.StopKernel(t.Context(), "other")
	notebook(t, ada, "a", api.NotebookSpec{Profile: new("own")}) // her cell still gets its answer
	if last, got := end(), rig.Cell(t, grace, "b", "print('for grace', x)"); last.Status != "ok" || got != "for grace 41" || len(hub.Sandboxes()) != 1 {
		t.Errorf("got %+v, %q and %+v", last, got, hub.Sandboxes())
	}
	for heard := ""; !strings.Contains(heard, "for grace 41"); {
		_, data, err := listener.Read(t.Context())
		if heard = string(data); err != nil || strings.Contains(heard, "for ada") {
			t.Fatalf("the other notebook heard %s, %v", heard, err)
		}
	}
}

func TestTheProcessRunnerDeniesTheNetwork(t *testing.T) {
	hub := rig.Local(t, `
		profile "closed" {}
		profile "open" { egress = ["full"] }`)
	probe := fmt.Sprintf("import socket; print(socket.socket().connect_ex(('127.0.0.1', %s)) == 0)", rig.Port(hub.URL))
	for name, want := range map[string]string{"closed": "False", "open": "True"} {
		notebook(t, hub.API, name, api.NotebookSpec{Profile: &name})
		if cell, job := rig.Cell(t, hub.API, name, probe), runJob(t, hub.API, api.JobSpec{Code: probe, Profile: name}); cell != want || job.Output != want+"\n" {
			t.Errorf("with the profile %s, a cell says %s, and a job %+v", name, cell, job)
		}
	}
}

func runJob(t *testing.T, c *api.Client, spec api.JobSpec) api.Job {
	t.Helper()
	job, err := c.SubmitJob(t.Context(), spec)
	if err == nil {
		job, err = c.Job(t.Context(), job.ID, time.Minute)
	}
	if err != nil || job.State != api.StateEnded {
		t.Fatalf("got %+v, %v", job, err)
	}
	return job
}

func TestAJobGetsItsInputsAndKeepsItsOutput(t *testing.T) {
	hub := rig.Local(t, "")
	inputs := []byte(`"` + strings.Repeat("é", 45<<10) + `"`)
	if job := runJob(t, hub.API, api.JobSpec{Code: "import json, sys; print(len(json.load(sys.stdin))); sys.exit(3)", Inputs: inputs}); *job.ExitCode != 3 || job.Output != "46080\n" {
		t.Errorf("got %+v", job)
	}
	if job := runJob(t, hub.API, api.JobSpec{Command: []string{"python3", "-c", "import time; print('${so far}'); time.sleep(600)"}, Timeout: 2}); job.Reason.Cause != "max-runtime" || job.Output != "${so far}\n" {
		t.Errorf("got %+v", job)
	}
	mark := t.TempDir() + "/runs"
	job, _ := hub.API.SubmitJob(t.Context(), api.JobSpec{Command: []string{"sh", "-c", `echo run >>"$0"; sleep 1; cat "$0"`, mark}})
	for range 3 {
		hub.Crash()
		time.Sleep(40 * time.Millisecond) // to meet it in another phase each time
	}
	if job, err := hub.API.Job(t.Context(), job.ID, time.Minute); err != nil || job.Output != "run\n" {
		t.Errorf("got %+v, %v", job, err)
	}
}
