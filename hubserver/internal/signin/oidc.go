// Package signin finds out who somebody is from an OpenID Connect provider.
package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/config"
)

// CallbackPath, under the hub's URL or the admin's, is where the provider sends
// the browser back to.
const CallbackPath = "/hub/oidc/callback"

const (
	flowLife    = 15 * time.Minute
	callTimeout = 15 * time.Second
)

// OIDC runs the authorization code flow, with PKCE, for one of the hub's origins.
type OIDC struct {
	config   *config.Config
	redirect string
	signer   auth.Signer
	cookie   auth.Cookie
	provider atomic.Pointer[oidc.Provider] // found at the first use, so that the hub starts without it
}

// New returns nil if the hub has no oidc block. base is the origin's URL.
func New(cfg *config.Config, base string, signer auth.Signer) *OIDC {
	if cfg.OIDC == nil {
		return nil
	}
	return &OIDC{config: cfg, redirect: base + CallbackPath, signer: signer, cookie: auth.NewCookie("oidc", cfg.Secure(), flowLife)}
}

// flow is kept by the browser while it is with the provider.
type flow struct {
	State    string `json:"state"`
	Verifier string `json:"verifier"`
	Carried  string `json:"carried"`
}

func (o *OIDC) client(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := o.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: callTimeout}), o.config.OIDC.Issuer); err != nil {
			return nil, nil, fmt.Errorf("finding the OIDC provider: %w", err)
		}
		o.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: o.config.OIDC.ClientID, ClientSecret: o.config.Secrets.OIDCClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: o.redirect, Scopes: append([]string{oidc.ScopeOpenID}, o.config.OIDC.Scopes...),
	}, nil
}

// Begin returns where to send the browser. Finish gives carried back.
func (o *OIDC) Begin(w http.ResponseWriter, r *http.Request, carried string) (string, error) {
	_, client, err := o.client(r.Context())
	if err != nil {
		return "", err
	}
	f := flow{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Carried: carried}
	o.cookie.Set(w, auth.Seal(o.signer, o.redirect, flowLife, f))
	return client.AuthCodeURL(f.State, oidc.Nonce(f.State), oauth2.S256ChallengeOption(f.Verifier)), nil
}

// Finish takes the browser's return to CallbackPath.
func (o *OIDC) Finish(w http.ResponseWriter, r *http.Request) (who store.Identity, carried string, err error) {
	f, ok := auth.Unseal[flow](o.signer, o.redirect, o.cookie.Value(r))
	if !ok || !auth.Matches(r.FormValue("state"), f.State) {
		return who, "", errors.New("this browser began no such sign-in")
	}
	o.cookie.Clear(w)
	if refusal := r.FormValue("error"); refusal != "" {
		return who, "", fmt.Errorf("the provider said %.100q", refusal)
	}
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	provider, client, err := o.client(ctx)
	if err != nil {
		return who, "", err
	}
	token, err := client.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return who, "", err
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, raw)
	if err != nil {
		return who, "", err
	}
	if id.Nonce != f.State {
		return who, "", errors.New("the ID token is of another sign-in")
	}
	who, err = o.identity(id)
	return who, f.Carried, err
}

func (o *OIDC) identity(id *oidc.IDToken) (store.Identity, error) {
	var claims map[string]json.RawMessage
	if err := id.Claims(&claims); err != nil || id.Subject == "" {
		return store.Identity{}, errors.Join(errors.New("the ID token names nobody"), err)
	}
	text := func(claim string) (value string) {
		_ = json.Unmarshal(claims[claim], &value)
		return value
	}
	who := store.Identity{Subject: id.Issuer + " " + id.Subject, Name: cmp.Or(text("email"), text("preferred_username"), id.Subject)}
	// Some providers write a single group as a string.
	if group := text(o.config.OIDC.GroupsClaim); group != "" {
		who.Groups = []string{group}
	} else {
		_ = json.Unmarshal(claims[o.config.OIDC.GroupsClaim], &who.Groups)
	}
	return who, nil
}

// IsAdmin reports whether somebody is in one of the admin groups.
func (o *OIDC) IsAdmin(who store.Identity) bool {
	return slices.ContainsFunc(who.Groups, func(group string) bool { return slices.Contains(o.config.OIDC.AdminGroups, group) })
}
