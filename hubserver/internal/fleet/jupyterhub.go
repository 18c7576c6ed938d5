package fleet

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// ClientID is the name of the sandbox's app as an OAuth client.
func (s *Sandbox) ClientID() string { return "jupyterhub-user-" + s.Owner }

// CallbackPath is where the app takes an OAuth code.
func (s *Sandbox) CallbackPath() string { return s.Prefix + "oauth_callback" }

// AccessScope is what the app wants of whoever it lets in.
func (s *Sandbox) AccessScope() string { return "access:servers!server=" + s.Owner + "/" }

// addJupyterHubEnv sets what an app that was written for JupyterHub reads.
func (s *Sandbox) addJupyterHubEnv(spec *sandbox.Spec) {
	scopes := `["` + s.AccessScope() + `"]`
	maps.Copy(spec.Env, map[string]string{
		"JUPYTERHUB_SERVICE_PREFIX":      s.Prefix,
		"JUPYTERHUB_API_TOKEN":           s.Token(Secret),
		"JUPYTERHUB_CLIENT_ID":           s.ClientID(),
		"JUPYTERHUB_USER":                s.Owner,
		"JUPYTERHUB_OAUTH_ACCESS_SCOPES": scopes,
		"JUPYTERHUB_OAUTH_SCOPES":        scopes,
		"JUPYTERHUB_OAUTH_CALLBACK_URL":  s.CallbackPath(),
		"JUPYTERHUB_BASE_URL":            s.fleet.Config.URL.Path + "/",
		"JUPYTERHUB_HOST":                "",
		"JUPYTERHUB_SERVER_NAME":         "",
		// Several reports must fit into one idle timeout.
		"JUPYTERHUB_ACTIVITY_INTERVAL": strconv.Itoa(min(max(int(s.IdleTimeout().Seconds()/4), 1), 300)),
	})
	if start, _, _ := strings.Cut(s.Profile.App.StartPath, "#"); start != "" {
		spec.Env["JUPYTERHUB_DEFAULT_URL"] = "/" + start
	}
	maps.Copy(spec.AddressEnv, map[string]string{
		"JUPYTERHUB_SERVICE_URL":  "http://{host}:{port}" + s.Prefix,
		"JUPYTERHUB_API_URL":      "{gateway}/hub/api",
		"JUPYTERHUB_ACTIVITY_URL": "{gateway}/hub/api/users/" + s.Owner + "/activity",
	})
}

// hasBusyKernel asks an app that may be Jupyter whether a kernel is at work.
// Jupyter's reports leave out a computation that prints nothing.
func (s *Sandbox) hasBusyKernel() bool {
	if app := s.Profile.App; app == nil || app.StripPrefix {
		return false
	}
	ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
	defer cancel()
	resp, err := s.get(ctx, s.Prefix+"api/kernels?no_track_activity=1", http.Header{"Authorization": {"token " + s.Token(Access)}})
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	type kernel struct {
		State string `json:"execution_state"`
	}
	var kernels []kernel
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&kernels)
	return slices.Contains(kernels, kernel{State: "busy"})
}
