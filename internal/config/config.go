// Package config reads the HCL file that the hub and the node agent share.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/egress"
	"github.com/sandhub/sandhub/internal/fields"
	"github.com/sandhub/sandhub/internal/profile"
)

// Config is a validated config file, with its defaults filled in.
type Config struct {
	Listen         string
	URL            *url.URL // its path is empty, or a base path with no final slash
	DataDir        string
	DefaultProfile string
	Egress         *egress.Policy // bounds every profile's; nil for no bound

	Nomad *Nomad // nil for the process runner
	Node  *Node  // nil without a node block

	Profiles  map[string]*profile.Profile
	Workshops map[string]api.WorkshopSpec

	Secrets Secrets
}

// Secrets come from the environment, so that the file need not be one.
type Secrets struct {
	APIToken    string
	WorkshopKey string // for the workshop in the file that names no key
}

// Defaults for a file that leaves these out.
const (
	DefaultListen  = "127.0.0.1:8000"
	defaultDataDir = "/var/lib/sandhub"
)

// setAddress sets where the hub listens, and the URL at which people reach it,
// which by default follows from the first.
func (c *Config) setAddress(listen, rawURL string) error {
	c.Listen = cmp.Or(strings.TrimSpace(listen), DefaultListen)
	host, port, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return fmt.Errorf(`listen %q is not a host and a port. Write, for example, %q.`, listen, DefaultListen)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	c.URL, err = parseURL("url", cmp.Or(strings.TrimSpace(rawURL), "http://"+net.JoinHostPort(host, port)))
	return err
}

// Bound puts the port that the system chose into a URL that asked for port 0.
func (c *Config) Bound(addr net.Addr) {
	if _, port, err := net.SplitHostPort(addr.String()); err == nil && c.URL.Port() == "0" {
		c.URL.Host = net.JoinHostPort(c.URL.Hostname(), port)
	}
}

// parseURL spells a URL's origin as a browser does.
func parseURL(field, raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf(`%s %q is not an http or https URL. Write, for example, "https://lab.example.org".`, field, raw)
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	u.Path = strings.TrimRight(u.Path, "/")
	if u.Path != "" {
		return nil, fmt.Errorf(`%s %q has a path, which this release of sandhub does not support. Write "%s://%s".`, field, raw, u.Scheme, u.Host)
	}
	return u, nil
}

// CheckListener refuses to offer the process runner, which isolates nothing, to
// other machines.
func (c *Config) CheckListener() error {
	host, _, _ := net.SplitHostPort(c.Listen)
	if c.Nomad != nil || IsLoopback(host) {
		return nil
	}
	return fmt.Errorf(`listen %q is not on loopback, and the process runner gives whoever has the key a shell as you. Write %q, or use runner "nomad".`, c.Listen, DefaultListen)
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}

// EgressOf returns what sandboxes of a profile may reach on this hub.
func (c *Config) EgressOf(p *profile.Profile) egress.Policy {
	if c.Egress == nil {
		return p.Egress
	}
	return egress.Intersect(*c.Egress, p.Egress)
}

// CheckProfile refuses a valid profile that this hub's runner could never start.
func (c *Config) CheckProfile(p *profile.Profile) error {
	r := fields.NewReader(fields.Input{})
	if c.Nomad != nil && p.Image == "" {
		r.Refuse("image", `is not set, and a sandbox on Nomad needs one. Write, for example, "python:3.13".`)
	}
	if c.Nomad != nil {
		if _, err := c.Nomad.RuntimeClassFor(p.RuntimeClass, p.GPU > 0); err != nil {
			r.Refuse("runtime_class", "%s.", strings.TrimPrefix(err.Error(), "runtime_class "))
		}
	}
	return r.Finish(fmt.Sprintf("profile %q", p.Name))
}

func sentences(problems []string) error {
	errs := make([]error, len(problems))
	for i, problem := range problems {
		errs[i] = errors.New(problem)
	}
	return errors.Join(errs...)
}
