package nomad

import (
	"errors"
	"net/http"
)

var errDenied = errors.New("Nomad denied the hub's token: set NOMAD_TOKEN to one with the policy nomad/acl/hub.hcl, for the namespace in NOMAD_NAMESPACE")

// denialTransport gives every refusal by Nomad's ACLs the same error, which has the fix.
type denialTransport struct{ *http.Transport }

func (t denialTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.Transport.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusForbidden {
		_ = resp.Body.Close()
		return nil, errDenied
	}
	return resp, err
}
