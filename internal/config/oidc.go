package config

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// OIDC is the block `oidc`. Its client secret is among the Secrets.
type OIDC struct {
	Issuer      string   `hcl:"issuer"`
	ClientID    string   `hcl:"client_id"`
	Scopes      []string `hcl:"scopes,optional"`
	GroupsClaim string   `hcl:"groups_claim,optional"`
	AdminGroups []string `hcl:"admin_groups,optional"`

	// Workshop is the one that signing in leads to without a key.
	Workshop string `hcl:"workshop,optional"`
}

func (o *OIDC) finish() (problems []string) {
	o.Issuer, o.ClientID, o.Workshop = strings.TrimSpace(o.Issuer), strings.TrimSpace(o.ClientID), strings.TrimSpace(o.Workshop)
	o.GroupsClaim = cmp.Or(strings.TrimSpace(o.GroupsClaim), "groups")
	for i, group := range o.AdminGroups {
		if o.AdminGroups[i] = strings.TrimSpace(group); o.AdminGroups[i] == "" {
			problems = append(problems, "oidc: admin_groups has an empty name. Remove it.")
		}
	}
	if o.ClientID == "" {
		problems = append(problems, "oidc: client_id is empty. Write the id that the provider gave the hub.")
	}
	if o.Scopes == nil {
		o.Scopes = []string{"profile", "email"}
	}
	if u, err := url.Parse(o.Issuer); err != nil || u.Host == "" || (u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname()))) {
		problems = append(problems, fmt.Sprintf(`oidc: issuer %q is not an https URL. Write, for example, "https://login.example.org".`, o.Issuer))
	}
	return problems
}
