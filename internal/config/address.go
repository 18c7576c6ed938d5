package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// DefaultListen is where a hub listens that has no certificate of its own.
const DefaultListen = "127.0.0.1:8000"

const defaultAdminPort = "8443"

// Address is where the hub listens, and how people reach it.
type Address struct {
	Listen string
	URL    *url.URL // its path is empty, or a base path with no final slash

	AdminURL    *url.URL // with URL's path
	AdminListen string   // empty if the admin's pages share Listen

	// AdminFollowsHost says that the admin's pages are on whichever host name the
	// browser used, as they are by default under plain HTTP.
	AdminFollowsHost bool

	SandboxDomain  string // if set, each seat has the origin <seat>.<SandboxDomain>
	TrustedProxies []netip.Prefix
	TLS            *TLS // nil if the hub speaks plain HTTP
}

// TLS is the block `tls`. Without files, certificates come by ACME.
type TLS struct {
	CertFile string `hcl:"cert_file,optional"`
	KeyFile  string `hcl:"key_file,optional"`

	Email         string   `hcl:"email,optional"`
	ACMEDirectory string   `hcl:"acme_directory,optional"`
	ACMECAFile    string   `hcl:"acme_ca_file,optional"`
	DNSHook       []string `hcl:"dns_hook,optional"`

	HTTPListen string `hcl:"http_listen,optional"`
}

// Secure reports whether browsers reach the hub by HTTPS.
func (a *Address) Secure() bool { return a.URL.Scheme == "https" }

// The keys of the config that hold an address to listen on.
const (
	ListenKey      = "listen"
	AdminListenKey = "admin_listen"
	HTTPListenKey  = "http_listen"
)

// A Listener is an address that the hub listens on.
type Listener struct {
	Key     string
	Address *string // in the config, so that a service manager's socket can take its place
}

// Listeners returns the addresses that the hub listens on, with ListenKey's first.
func (c *Config) Listeners() []Listener {
	all := []Listener{{ListenKey, &c.Listen}}
	if c.HasAdmins() && c.AdminListen != "" {
		all = append(all, Listener{AdminListenKey, &c.AdminListen})
	}
	if c.TLS != nil && c.TLS.HTTPListen != "" {
		all = append(all, Listener{HTTPListenKey, &c.TLS.HTTPListen})
	}
	return all
}

func readAddress(f *file) (a Address, err error) {
	a = Address{Listen: strings.TrimSpace(f.Listen), TLS: f.TLS}
	errs := []error{a.readProxies(f.TrustedProxies)}
	if raw := strings.TrimSpace(f.URL); raw != "" {
		if a.URL, err = parseURL("url", raw); err != nil {
			return a, errors.Join(append(errs, err)...)
		}
		if a.Secure() && a.Listen == "" && (a.TLS != nil || len(a.TrustedProxies) == 0) {
			a.Listen = ":" + port(a.URL)
		}
	}
	a.Listen = cmp.Or(a.Listen, DefaultListen)
	host, listenPort, err := net.SplitHostPort(a.Listen)
	if err == nil && a.URL == nil {
		a.URL, err = urlOfListener(host, listenPort)
	}
	if err != nil {
		return a, errors.Join(append(errs, badListen("listen", f.Listen))...)
	}
	// No certificate authority could reach a hub on loopback, so it must have a proxy.
	if a.Secure() && a.TLS == nil && len(a.TrustedProxies) == 0 && !IsLoopback(host) {
		a.TLS = &TLS{}
	}
	if a.TLS != nil && a.TLS.HTTPListen == "" && listenPort == "443" {
		a.TLS.HTTPListen = net.JoinHostPort(host, "80")
	}
	if a.TLS != nil && a.TLS.HTTPListen == "off" {
		a.TLS.HTTPListen = ""
	}
	return a, errors.Join(append(errs, a.readAdmin(f, host), a.readSandboxDomain(f.SandboxDomain), a.checkTLS())...)
}

func urlOfListener(host, port string) (*url.URL, error) {
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return parseURL("listen", "http://"+net.JoinHostPort(host, port))
}

func badListen(field, value string) error {
	return fmt.Errorf(`%s %q is not a host and a port. Write, for example, %q.`, field, value, DefaultListen)
}

func (a *Address) readProxies(written []string) error {
	var errs []error
	for _, text := range written {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if addr, notAddr := netip.ParseAddr(strings.TrimSpace(text)); notAddr == nil {
			network, err = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()), nil
		}
		if err != nil {
			errs = append(errs, fmt.Errorf(`trusted_proxies %q is not an address or a network. Write, for example, "127.0.0.1" or "10.0.0.0/24".`, text))
		}
		a.TrustedProxies = append(a.TrustedProxies, network)
	}
	return errors.Join(errs...)
}

func (a *Address) readAdmin(f *file, listenHost string) (err error) {
	raw := strings.TrimSpace(f.AdminURL)
	a.AdminFollowsHost = raw == "" && !a.Secure()
	a.AdminURL, err = parseURL("admin_url", cmp.Or(raw, a.URL.Scheme+"://"+net.JoinHostPort(a.URL.Hostname(), defaultAdminPort)))
	switch {
	case err != nil:
		return err
	case a.AdminURL.Scheme != a.URL.Scheme || (a.AdminURL.Path != "" && a.AdminURL.Path != a.URL.Path):
		return fmt.Errorf("admin_url %q differs from url in its scheme or path. Let only the host or the port differ.", raw)
	case a.AdminURL.Host == a.URL.Host:
		return fmt.Errorf("admin_url %q is the origin that serves sandboxes, whose pages could then act as the admin. Write another host or port.", a.AdminURL)
	}
	a.AdminURL.Path = a.URL.Path
	if a.AdminListen = strings.TrimSpace(f.AdminListen); a.AdminListen == "" && port(a.AdminURL) != port(a.URL) {
		a.AdminListen = net.JoinHostPort(listenHost, port(a.AdminURL))
	}
	if a.AdminListen == a.Listen {
		a.AdminListen = ""
	}
	if _, _, err := net.SplitHostPort(cmp.Or(a.AdminListen, a.Listen)); err != nil {
		return badListen("admin_listen", f.AdminListen)
	}
	return nil
}

var domainName = regexp.MustCompile(`^([a-z0-9-]+\.)*[a-z][a-z0-9-]*$`)

func (a *Address) readSandboxDomain(written string) error {
	a.SandboxDomain = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(written)), "*.")
	if a.SandboxDomain != "" && !domainName.MatchString(a.SandboxDomain) {
		return fmt.Errorf(`sandbox_domain %q is not a domain name. Write, for example, "sandboxes.example.org".`, written)
	}
	return nil
}

func (a *Address) checkTLS() error {
	switch t := a.TLS; {
	case t == nil:
	case !a.Secure():
		return fmt.Errorf("there is a tls block, but url %q is not https. Write an https url, or remove the block.", a.URL)
	case (t.CertFile == "") != (t.KeyFile == ""):
		return errors.New("tls has only one of cert_file and key_file. Write both, or neither to use ACME.")
	case t.CertFile != "" && (t.Email != "" || t.ACMEDirectory != "" || t.ACMECAFile != "" || t.DNSHook != nil):
		return errors.New("tls has both files and settings for ACME. Write one or the other.")
	case t.CertFile == "" && a.SandboxDomain != "" && len(t.DNSHook) == 0:
		return fmt.Errorf("sandbox_domain needs a certificate for *.%s. In the tls block, write cert_file and key_file, or dns_hook.", a.SandboxDomain)
	}
	return nil
}

var basePath = regexp.MustCompile(`^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*$`)

// parseURL spells a URL's origin as a browser does.
func parseURL(field, raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || strings.ContainsAny(raw, "?#") {
		return nil, fmt.Errorf(`%s %q is not an http or https URL. Write, for example, "https://lab.example.org".`, field, raw)
	}
	if strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil, fmt.Errorf(`%s %q has a host name that is not ASCII. Write it as browsers send it, in its "xn--" form.`, field, raw)
	}
	number, err := strconv.ParseUint(port(u), 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%s %q has a port that is too high. Write 65535 or less.", field, raw)
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(strings.ToLower(u.Hostname()), strconv.FormatUint(number, 10)), ":"+defaultPorts[u.Scheme])
	if u.Path = strings.TrimRight(u.EscapedPath(), "/"); !basePath.MatchString(u.Path) {
		return nil, fmt.Errorf(`%s %q has a path that is not plain. Write letters, digits and dashes, as in "/lab".`, field, raw)
	}
	return u, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func port(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

// Bound puts the port that the system chose into URLs that asked for port 0.
func (a *Address) Bound(addr net.Addr) {
	_, chosen, _ := net.SplitHostPort(addr.String())
	for _, u := range []*url.URL{a.URL, a.AdminURL} {
		if u.Port() == "0" {
			u.Host = net.JoinHostPort(u.Hostname(), chosen)
		}
	}
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}
