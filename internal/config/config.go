// Package config reads the HCL file that the hub and the node agent share.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Config is a validated config file, with its defaults filled in.
type Config struct {
	Address
	Compute
	Data
	DataDir        string
	DefaultProfile string
	Egress         *egress.Policy // bounds every profile's; nil for no bound
	MaxStarts      int
	Admins         []string // in lower case
	LogJSON        bool
	LogLevel       slog.Level

	Runner sandbox.Terms // the settings in the runner block, such as a *Nomad
	Node   *Node         // nil if there is no node block, and the runner needs none
	OIDC   *OIDC         // nil without an oidc block

	Profiles  map[string]*profile.Profile
	Workshops map[string]api.WorkshopSpec

	Secrets Secrets
}

// Secrets come from the environment, so that the file need not be one.
type Secrets struct {
	APIToken         string
	WorkshopKey      string // for the workshop in the file that names no key
	AdminKey         string
	OIDCClientSecret string
}

const (
	defaultDataDir   = "/var/lib/sandhub"
	defaultMaxStarts = 10
)

// AdminsByKey reports whether an admin can log in with a name and the admin key.
func (c *Config) AdminsByKey() bool { return c.Secrets.AdminKey != "" && len(c.Admins) > 0 }

// AdminsByOIDC reports whether an admin can sign in as a member of a group.
func (c *Config) AdminsByOIDC() bool { return c.OIDC != nil && len(c.OIDC.AdminGroups) > 0 }

// HasAdmins reports whether the hub serves the admin's pages at all.
func (c *Config) HasAdmins() bool { return c.AdminsByKey() || c.AdminsByOIDC() }

// Warnings are what the log and the admin panel say for as long as it is so.
func (c *Config) Warnings() (warnings []string) {
	warn := func(condition bool, text string) {
		if condition {
			warnings = append(warnings, text)
		}
	}
	runner := c.Runner.Abilities()
	warn(!runner.Isolates, "The process runner isolates nothing: whoever has a workshop's key can run programs as the hub's user.")
	warn(runner.SharedKernel, "allow_shared_kernel is on: sandboxes under runc share the host's kernel.")
	host, _, _ := net.SplitHostPort(c.Listen)
	warn(!c.Secure() && !IsLoopback(c.URL.Hostname()), "The url is plain HTTP, so anybody on the network can read keys and take over seats.")
	warn(!c.Secure() && IsLoopback(c.URL.Hostname()) && !IsLoopback(host),
		"The hub listens for plain HTTP beyond loopback. That is safe only in a container whose port is published on loopback alone.")
	warn(c.Secure() && c.TLS == nil && len(c.TrustedProxies) == 0,
		"The hub is behind a proxy that is not in trusted_proxies, so everybody counts as one address.")
	warn(c.Secrets.APIToken == "", "SANDHUB_API_TOKEN is not set, so the API refuses every call.")
	warn(len(c.Admins) > 0 && c.Secrets.AdminKey == "", "SANDHUB_ADMIN_KEY is empty, so the listed admins cannot log in.")
	return warnings
}

// CheckListener refuses to offer the process runner, which isolates nothing, to
// other machines.
func (c *Config) CheckListener() error {
	for _, l := range []struct{ key, address, example string }{
		{"listen", c.Listen, DefaultListen}, {"admin_listen", c.AdminListen, "127.0.0.1:" + defaultAdminPort},
	} {
		if host, _, err := net.SplitHostPort(l.address); err == nil && !c.Runner.Abilities().Isolates && !IsLoopback(host) {
			return fmt.Errorf(`%s %q is not on loopback, and the process runner gives whoever has the key a shell as you. Write %q, or use runner "docker" or "nomad".`, l.key, l.address, l.example)
		}
	}
	return nil
}

// EgressOf returns what sandboxes of a profile may reach on this hub.
func (c *Config) EgressOf(p *profile.Profile) egress.Policy { return c.Bounded(p.Egress) }

// Bounded returns the part of a policy that the hub's own allows.
func (c *Config) Bounded(policy egress.Policy) egress.Policy {
	if c.Egress == nil {
		return policy
	}
	return egress.Intersect(*c.Egress, policy)
}

func sentences(problems []string) error {
	errs := make([]error, len(problems))
	for i, problem := range problems {
		errs[i] = errors.New(problem)
	}
	return errors.Join(errs...)
}
