package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
)

// jupyterHubVersion is the release whose protocol the hub speaks.
const jupyterHubVersion = "5.4.3"

func (g *Gateway) addJupyterHubRoutes() {
	type version struct {
		Version string `json:"version"`
	}
	tellVersion := func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, version{jupyterHubVersion}) }
	g.routes.HandleFunc("GET /hub/api", tellVersion)
	g.routes.HandleFunc("GET /hub/api/{$}", tellVersion)
	g.routes.HandleFunc("POST /hub/api/oauth2/token", g.token)
	g.routes.HandleFunc("GET /hub/api/user", g.user)
	g.routes.HandleFunc("POST /hub/api/users/{name}/activity", g.requireToken(fleet.Secret, activity))
}

type grant struct {
	AccessToken string `json:"access_token,omitempty"`
	TokenType   string `json:"token_type,omitempty"`
	Scope       string `json:"scope,omitempty"`
	Error       string `json:"error,omitempty"`
}

// token exchanges the code that the owner's browser brought the app.
func (g *Gateway) token(w http.ResponseWriter, r *http.Request) {
	basicID, basicSecret, _ := r.BasicAuth()
	s := g.caller(r, fleet.Secret, cmp.Or(r.PostFormValue("client_secret"), basicSecret))
	if s == nil || cmp.Or(r.PostFormValue("client_id"), basicID) != s.ClientID() {
		answer(w, http.StatusUnauthorized, grant{Error: "invalid_client"})
		return
	}
	if r.PostFormValue("grant_type") != "authorization_code" {
		answer(w, http.StatusBadRequest, grant{Error: "unsupported_grant_type"})
		return
	}
	if id, ok := g.codes.Redeem(r.PostFormValue("code")); !ok || id != s.ID {
		answer(w, http.StatusBadRequest, grant{Error: "invalid_grant"})
		return
	}
	answer(w, http.StatusOK, grant{AccessToken: s.Token(fleet.Access), TokenType: "Bearer", Scope: s.AccessScope()})
}

type user struct {
	Kind   string   `json:"kind"`
	Name   string   `json:"name"`
	Admin  bool     `json:"admin"`
	Groups []string `json:"groups"`
	Scopes []string `json:"scopes"`
}

// user answers with the owner's name even to an admin who has opened the
// sandbox: apps let nobody else in, and the token must carry no power of theirs.
func (g *Gateway) user(w http.ResponseWriter, r *http.Request) {
	token := auth.Bearer(r)
	if s := cmp.Or(g.caller(r, fleet.Access, token), g.caller(r, fleet.Secret, token)); s != nil {
		answer(w, http.StatusOK, user{Kind: "user", Name: s.Owner, Groups: []string{}, Scopes: []string{s.AccessScope()}})
		return
	}
	// Jupyter turns any other 4xx into a 500.
	writeError(w, http.StatusForbidden, "That is not a token of this sandbox.")
}

func activity(w http.ResponseWriter, r *http.Request, s *fleet.Sandbox) {
	type report struct {
		At time.Time `json:"last_activity"`
	}
	var body struct {
		report
		Servers map[string]report `json:"servers"`
	}
	if r.PathValue("name") != s.Owner {
		writeError(w, http.StatusForbidden, "A sandbox reports only its own activity.")
		return
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	if server := body.Servers[""]; server.At.After(body.At) {
		body.At = server.At
	}
	s.Reported(body.At)
}
