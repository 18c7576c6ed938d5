package tokenapi

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/identity"
)

func (a *API) addTokenRoutes() {
	listRoute(a, "GET /api/tokens", "List tokens", a.Tokens.List)
	route(a, "GET /api/tokens/{id}", "Get a token", func(_ context.Context, in *identified) (api.Token, error) {
		t, err := a.Tokens.Get(in.ID)
		if err != nil {
			return api.Token{}, err
		}
		return t.Token.Token, nil
	})
	plainRoute(a, "POST /api/tokens", "Create a token", func(c call, values map[string]json.RawMessage) (api.Token, error) {
		spec, err := identity.ParseToken(fields.Input{Values: values, CamelCase: true})
		if err != nil {
			return api.Token{}, err
		}
		issued, err := a.Tokens.Issue(spec)
		return issued, a.record(c.Context(), err, "create token", spec.User, fmt.Sprintf("token %s, groups %.500q", issued.ID, spec.Groups))
	})
	describeBody[api.TokenSpec](a, a.spec.OpenAPI().Paths["/api/tokens"].Post)
	plainRoute(a, "DELETE /api/tokens/{id}", "Revoke a token", func(c call, _ none) (none, error) {
		t, err := a.Tokens.Get(c.PathValue("id"))
		if err != nil {
			return none{}, err
		}
		return none{}, a.record(c.Context(), a.Tokens.Revoke(t), "revoke token", t.User, "token "+t.ID)
	})
}
