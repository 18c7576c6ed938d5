package node

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func TestLastOutputDoesNotWaitForDockersEvents(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{version}/containers/json", func(w http.ResponseWriter, r *http.Request) {
		list := `[]`
		if r.FormValue("all") != "" && strings.Contains(r.FormValue("filters"), allocLabel+"=brief") {
			list = `[{"Id": "c1", "State": "exited"}]`
		}
		_, _ = io.WriteString(w, list)
	})
	mux.HandleFunc("GET /{version}/containers/c1/logs", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "\x01\x00\x00\x00\x00\x00\x00\x04done")
	})
	daemon := httptest.NewServer(mux)
	defer daemon.Close()
	docker, err := client.New(client.WithHost("tcp://"+daemon.Listener.Addr().String()), client.WithAPIVersion("1.44"))
	if err != nil {
		t.Fatal(err)
	}
	defer docker.Close()

	c := newContainers(docker, nil, slog.New(slog.DiscardHandler))
	if output, err := c.lastOutput(t.Context(), "brief"); string(output) != "done" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
	if _, err := c.lastOutput(t.Context(), "removed"); !errors.Is(err, sandbox.ErrNotRunning) {
		t.Errorf("got %v", err)
	}
}
