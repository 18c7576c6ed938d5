package agent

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

func fakeDocker(t *testing.T, api http.Handler) *client.Client {
	daemon := httptest.NewServer(api)
	t.Cleanup(daemon.Close)
	docker, err := client.New(client.WithHost("tcp://"+daemon.Listener.Addr().String()), client.WithAPIVersion("1.44"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = docker.Close() })
	return docker
}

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
	c := newContainers(fakeDocker(t, mux), nil, slog.New(slog.DiscardHandler))
	if output, err := c.lastOutput(t.Context(), "brief"); string(output) != "done" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
	if _, err := c.lastOutput(t.Context(), "removed"); !errors.Is(err, sandbox.ErrNotRunning) {
		t.Errorf("got %v", err)
	}
}
