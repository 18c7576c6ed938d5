package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
)

func (g *Gateway) query(w http.ResponseWriter, r *http.Request, s *fleet.Sandbox) {
	var q api.Query
	if err := json.NewDecoder(r.Body).Decode(&q); err != nil {
		writeError(w, http.StatusBadRequest, "The body is not a query of at most 60 KiB: "+err.Error())
		return
	}
	from, err := g.compute.OriginOf(s)
	if err == nil {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.Context(), cancel)() // a VM that is killed closes nothing
		err = g.queries.Serve(w, r.WithContext(ctx), q, from)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		writeError(w, refusal.Status, refusal.Detail)
	}
}

type tokenExchangeAnswer struct {
	Token     string `json:"access_token"`
	Issued    string `json:"issued_token_type"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
}

// storageToken is the token exchange of RFC 8693, as Google's libraries call it.
func (g *Gateway) storageToken(w http.ResponseWriter, r *http.Request) {
	if s := g.caller(r, fleet.Secret, r.PostFormValue("subject_token")); s != nil {
		if c := s.Status().Credential; c != nil && c.AccessToken != "" && time.Until(c.Expires) > 0 {
			answer(w, http.StatusOK, tokenExchangeAnswer{c.AccessToken, "urn:ietf:params:oauth:token-type:access_token", "Bearer", int(time.Until(c.Expires).Seconds())})
			return
		}
	}
	answer(w, http.StatusBadRequest, grant{Error: "invalid_grant"})
}
