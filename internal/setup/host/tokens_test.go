package host

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
)

// fakeACLs is the part of Nomad that keeps tokens. A token's id is its secret, with "id-" in front.
func fakeACLs(t *testing.T, secrets ...string) *nomad.Client {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		answer := json.NewEncoder(w).Encode
		token := func(secret string) nomad.ACLToken {
			return nomad.ACLToken{AccessorID: "id-" + secret, SecretID: secret}
		}
		secret, isToken := strings.CutPrefix(r.URL.Path, "/v1/acl/token/id-")
		switch {
		case isToken && r.Method == http.MethodDelete:
			secrets = slices.DeleteFunc(secrets, func(s string) bool { return s == secret })
		case isToken:
			_ = answer(token(secret))
		case r.URL.Path == "/v1/acl/token":
			secrets = append(secrets, newUUID())
			_ = answer(token(secrets[len(secrets)-1]))
		case r.URL.Path == "/v1/acl/tokens":
			var all []nomad.ACLTokenListStub
			for _, secret := range secrets {
				all = append(all, nomad.ACLTokenListStub{AccessorID: "id-" + secret})
			}
			_ = answer(all)
		default:
			_ = answer(nomad.ACLPolicy{Rules: policies[strings.TrimPrefix(r.URL.Path, "/v1/acl/policy/")]})
		}
	}))
	t.Cleanup(server.Close)
	client, err := nomad.NewClient(&nomad.Config{Address: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestRevokingDeletesANodesTokenAndReplacesItForThoseThatSharedIt(t *testing.T) {
	var earlier record
	if err := json.Unmarshal([]byte(`{"nomadTokens": {"Management": "root", "Hub": "hub", "Node": "shared"}}`), &earlier); err != nil {
		t.Fatal(err)
	}
	tokens, client := &earlier.NomadTokens, fakeACLs(t, "root", "hub", "shared")
	tokens.adopt([]string{"a", "b"})
	if !tokens.inForce(client, []string{"a", "b"}, nil) {
		t.Fatal("an upgrade would change the join tokens")
	}
	for _, step := range []struct {
		nodes, revoked, replaced []string
	}{
		{nodes: []string{"a", "b", "c", "d"}},
		{nodes: []string{"a", "b", "d"}, revoked: []string{"c"}},
		{nodes: []string{"b", "d"}, revoked: []string{"a", "c"}, replaced: []string{"b"}},
		{nodes: []string{"d"}, revoked: []string{"a", "b", "c"}},
	} {
		before := maps.Clone(tokens.Nodes)
		if tokens.inForce(client, step.nodes, step.revoked) {
			t.Fatalf("%+v: there is nothing to do", step)
		}
		err := tokens.settle(client, step.nodes, step.revoked)
		tokens.adopt([]string{"a", "b", "c", "d"}) // as the next set-up does
		if err != nil || !tokens.inForce(client, step.nodes, step.revoked) || !slices.Equal(tokens.replacedSince(before), step.replaced) {
			t.Fatalf("%+v: %v became %+v: %v", step, before, tokens, err)
		}
		live, _ := accessors(client)
		for _, name := range step.revoked {
			if live[before[name]] != "" {
				t.Errorf("%s still has a token", name)
			}
		}
	}
}
