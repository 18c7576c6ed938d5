package agent

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func TestAnEndJustBeforeTheAgentStartsIsNoticed(t *testing.T) {
	mux := http.NewServeMux()
	for path, answer := range map[string]string{
		"json":      fmt.Sprintf(`[{"Id": "c1", "State": "running", "Labels": {%q: "sandhub-hub-a"}}]`, nodeapi.SandboxLabel),
		"{id}/json": `{"Id": "c1", "State": {"Status": "exited", "ExitCode": 3}}`,
		"{id}/logs": "\x01\x00\x00\x00\x00\x00\x00\x04done",
	} {
		mux.HandleFunc("GET /{version}/containers/"+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
	}
	docker, log := fakeDocker(t, mux), slog.New(slog.DiscardHandler)
	c := newContainers(docker, nil, log)
	c.stopping = func() bool { return false }
	l := newLauncher(t.Context(), &server{containers: c, docker: docker, log: log}, &config.Docker{}, false)
	if err := c.resync(t.Context()); err != nil {
		t.Fatal(err)
	}
	for {
		all, changed := l.ledger.statuses("sandhub-hub-")
		if all[0].Phase == sandbox.Ended {
			if end := all[0].Failure; end.Output != "done" || end.ExitCode != 3 {
				t.Errorf("it ended with %+v", *end)
			}
			return
		}
		select {
		case <-changed:
		case <-time.After(20 * time.Second):
			t.Fatalf("it is still %s", all[0].Phase)
		}
	}
}
