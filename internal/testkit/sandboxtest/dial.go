package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func (h hub) awaitApp(t *testing.T, id string) {
	t.Helper()
	h.awaitPage(t, id, appPort)
}

// awaitPage returns the first answer to a request made over Dial.
func (h hub) awaitPage(t *testing.T, id string, port int) string {
	t.Helper()
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return h.Dial(ctx, id, port)
		},
	}
	var page []byte
	eventually(t, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/", nil)
		if err != nil {
			return err
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return fmt.Errorf("the app does not answer: %w", err)
		}
		page, err = io.ReadAll(response.Body)
		return errors.Join(err, response.Body.Close())
	})
	return string(page)
}

func testDial(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	first, second := h.run(t, target.appSpec()), h.run(t, target.appSpec())
	h.awaitApp(t, first)
	h.awaitApp(t, second)

	// All three have the same port, so a mix-up would reach one of the apps.
	deaf := target.spec("sh", "-c", `echo "{port} $PORT ${ADDRESS##*:}"; exec sleep 3600`)
	deaf.Port = appPort
	deaf.AddressEnv = map[string]string{"ADDRESS": "{host}:{port}"}
	h.run(t, deaf)
	if h.runsCommands() {
		ports := strings.Fields(h.awaitOutput(t, deaf.ID, "\n"))
		if len(ports) != 3 || ports[0] != ports[1] || ports[0] != ports[2] {
			t.Errorf("the command, PORT and AddressEnv disagree on the port: %q", ports)
		}
	}

	ctx := patiently(t)
	switch conn, err := h.Dial(ctx, deaf.ID, appPort); {
	case err == nil:
		_ = conn.Close()
		t.Error("Dial succeeded while nothing listens")
	case ctx.Err() != nil:
		t.Error("Dial waited for something to listen")
	case errors.Is(err, sandbox.ErrNotRunning):
		t.Errorf("Dial to a sandbox that runs but does not listen: %v", err)
	}

	h.stop(t, first)
	h.wantGone(t, first)
	h.awaitApp(t, second)
}
