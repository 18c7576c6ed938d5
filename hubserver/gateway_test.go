package hubserver_test

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// callGateway makes a request as the sandbox with the id from.
func callGateway(h *hubtest.Hub, from, method, path, body string, header ...string) hubtest.Page {
	req, recorder := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set(sandbox.CallerHeader, from)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	h.Memory.Gateway().ServeHTTP(recorder, req)
	return hubtest.Page{Status: recorder.Code, Header: recorder.Header(), Body: recorder.Body.String(), URL: req.URL}
}

func TestTheGatewayKnowsASandboxByItsSecret(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		owner := h.Join()
		h.Join()
		own, other := h.Memory.Specs()[0], h.Memory.Specs()[1]
		secret := []string{"Authorization", "Bearer " + own.Env["SANDHUB_SECRET"]}
		const whoami = "/hub/api/sandbox"

		h.Restart()
		expectRunning(t, h, 2)
		callGateway(h, own.ID, "GET", whoami, "", secret...).Expect(t, 200, owner.Seat())
		callGateway(h, own.ID, "GET", whoami, "").Expect(t, 403)
		callGateway(h, other.ID, "GET", whoami, "", secret...).Expect(t, 403)
		callGateway(h, other.ID, "GET", whoami, "", "Authorization", strings.Replace(secret[1], own.ID, other.ID, 1)).Expect(t, 403)
		callGateway(h, own.ID, "GET", "/api/sandboxes", "", bearer...).Expect(t, 404)
		h.Browser().Do("GET", "/api/sandboxes", "", secret...).Expect(t, 401)

		owner.Open("/hub/logout")
		callGateway(h, own.ID, "GET", whoami, "", secret...).Expect(t, 403)
	})
}

func TestTheHubsEgressBoundsTheProfiles(t *testing.T) {
	config := `egress = ["*.example.org", "10.1.0.0/16"]` + strings.Replace(lab, "app =", `egress = ["full", "10.0.0.0/8"]`+"\napp =", 1)
	inBubble(t, hubtest.Options{Config: config}, func(t *testing.T, h *hubtest.Hub) {
		h.Join()
		spec := h.Memory.Specs()[0]
		if got := spec.Egress.Rules(); !slices.Equal(got, []string{"*.example.org", "10.1.0.0/16"}) {
			t.Errorf("got %q", got)
		}
		for range 2 {
			h.Memory.Gateway().Refused(spec.ID, "a.test:443")
		}
		if got := h.Sandboxes()[0].Refused; !slices.Equal(got, []string{"a.test:443"}) {
			t.Errorf("the admin sees %q", got)
		}
	})
}

func TestTheAdminSeesWhatRanOut(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.SetCapacity(0)
		page := h.Browser().Login(hubtest.Key).Expect(t, 202, "You are 1st in line")
		if s := h.Sandboxes()[0]; s.State != "queued" || s.WaitingFor != "memory" || strings.Contains(page.Body, "memory") {
			t.Errorf("got %+v", s)
		}
	})
}
