package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/node/probe"
)

// A guest is a browser with a seat, whose app is the probe.
type guest struct {
	hub     *api.Client
	pace    *pace
	browser http.Client
	url     string // of its sandbox
	sandbox api.Sandbox
}

// pollAfter grows with the wait, so that asking does not slow a slow machine further.
func pollAfter(began time.Time) time.Duration {
	return min(max(time.Since(began)/10, 200*time.Millisecond), 3*time.Second)
}

// newBrowser returns a browser with no cookies.
func newBrowser(hub *api.Client) http.Client {
	var browser http.Client
	if hub.HTTPClient != nil {
		browser = *hub.HTTPClient
	}
	browser.Jar, _ = cookiejar.New(nil)
	return browser
}

func join(ctx context.Context, hub *api.Client, w api.Workshop, p *pace) (*guest, error) {
	g := &guest{hub: hub, pace: p, browser: newBrowser(hub)}
	form := strings.NewReader(url.Values{"key": {*w.Key}}.Encode())
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(hub.Endpoint, "/")+"/hub/login", form)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "text/html")
	resp, err := g.browser.Do(req)
	if err != nil {
		return nil, err
	}
	_ = resp.Body.Close()
	if !strings.Contains(resp.Request.URL.Path, "/user/") {
		return nil, failure("Give the doctor the hub's own url, and check what stands in front of the hub.",
			"The login led to %s (%s), not to a sandbox.", resp.Request.URL.Path, resp.Status)
	}
	g.url = resp.Request.URL.String()
	return g, g.awaitStart(ctx, w.Name)
}

func (g *guest) awaitStart(ctx context.Context, workshop string) error {
	for began := time.Now(); ; {
		all, err := g.hub.Sandboxes(ctx)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(all, func(s api.Sandbox) bool { return s.Workshop == workshop })
		if at < 0 {
			return errors.New("the hub does not list the doctor's sandbox")
		}
		switch g.sandbox = all[at]; {
		case g.sandbox.State == api.StateRunning || (g.sandbox.Reason != nil && g.sandbox.Reason.Cause == "idle"):
			return nil
		case g.sandbox.Reason != nil:
			return failure(g.sandbox.Reason.Detail, "A sandbox could not start (%s).", g.sandbox.Reason.Cause)
		case g.sandbox.WaitingFor != "":
			return errFull
		case pause(ctx, pollAfter(began)) != nil:
			return failure("Check that Docker, the node agent and any Nomad run.", "A sandbox stayed %s. %s", g.sandbox.State, g.sandbox.Outage)
		}
	}
}

// awaitEnd returns the sandbox once it has ended, which the hub says only when
// Nomad has confirmed that the job is purged.
func (g *guest) awaitEnd(ctx context.Context) (api.Sandbox, error) {
	for began := time.Now(); ; {
		s, err := g.hub.Sandbox(ctx, g.sandbox.ID)
		if err == nil && s.State != api.StateEnded {
			err = pause(ctx, pollAfter(began))
		}
		if err != nil || s.State == api.StateEnded {
			return s, err
		}
	}
}

func post(ctx context.Context, browser *http.Client, url string, req probe.Request) (*http.Response, error) {
	body, _ := json.Marshal(req)
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return browser.Do(r)
}

// maxProbeSlowness keeps an attempt within the minute for which a survey's listeners stay up.
const maxProbeSlowness = 8

// try has the probe make an attempt. The error is for a probe that did not answer.
func (g *guest) try(ctx context.Context, attempt string, req probe.Request) (answer probe.Answer, err error) {
	req.Slowness = min(g.pace.slowness(), maxProbeSlowness)
	resp, err := post(ctx, &g.browser, g.url+attempt, req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("the doctor's sandbox answered %s to %q", resp.Status, attempt)
	}
	return answer, json.NewDecoder(resp.Body).Decode(&answer)
}
