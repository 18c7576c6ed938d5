package agent

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

func TestARebootIsToldFromAnExit(t *testing.T) {
	booted := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	at := func(minutes time.Duration) string { return booted.Add(minutes * time.Minute).Format(time.RFC3339Nano) }
	for what, test := range map[string]struct {
		name  string
		state container.State
		want  bool
	}{
		"ended by the shutdown":    {"/c1" + shutdownMark, container.State{StartedAt: at(-9), FinishedAt: at(-1)}, true},
		"found dead after a crash": {"/c1", container.State{ExitCode: 255, StartedAt: at(-9), FinishedAt: at(1)}, true},
		"exit 255 before the boot": {"/c1", container.State{ExitCode: 255, StartedAt: at(-9), FinishedAt: at(-5)}, false},
		"exit 255 after the boot":  {"/c1", container.State{ExitCode: 255, StartedAt: at(1), FinishedAt: at(5)}, false},
		"a clock that was set":     {"/c1", container.State{StartedAt: at(-9), FinishedAt: at(5)}, false},
	} {
		if got := endedWithAnEarlierBoot(container.InspectResponse{Name: test.name, State: &test.state}, booted); got != test.want {
			t.Errorf("%s: got %v", what, got)
		}
	}
}

func TestANodeThatIsShuttingDownTakesNoSandbox(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	docker := fakeDocker(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[]") }))
	s := &server{docker: docker, containers: newContainers(docker, nil, log), hubs: newHubs(t.Context(), log)}
	s.containers.stopping = func() bool { return true }
	s.leave(t.Context())
	if _, err := s.prepareImage(t.Context(), nodeapi.ImageRequest{}); !strings.Contains(fmt.Sprint(err), "shutting down") {
		t.Errorf("got %v", err)
	}
}

func TestAShutdownIsNoticedThoughSystemdKillsTheFirstLook(t *testing.T) {
	dir := t.TempDir()
	const script = "#!/bin/sh\n[ -e $0.tried ] || { : >$0.tried; kill $$; }\necho stopping; exit 1\n"
	if err := os.WriteFile(filepath.Join(dir, "systemctl"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if !systemIsStopping() {
		t.Error("it was not noticed")
	}
}
