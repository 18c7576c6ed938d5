package web

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/pages"
)

func hostname(r *http.Request) string { return strings.ToLower((&url.URL{Host: r.Host}).Hostname()) }

// seatOfHost returns the seat whose origin a request is for, or "" for the hub's.
func (s *Site) seatOfHost(r *http.Request) string {
	if s.Config.SandboxDomain == "" {
		return ""
	}
	label, domain, _ := strings.Cut(hostname(r), ".")
	if domain != s.Config.SandboxDomain || !strings.HasPrefix(label, "guest-") {
		return ""
	}
	return label
}

// origin is what a page at the request's host has for its Origin header.
func (s *Site) origin(r *http.Request) string {
	if name := s.seatOfHost(r); name != "" {
		return s.seatOrigin(name)
	}
	if s.Config.Secure() {
		return "https://" + s.Config.URL.Host
	}
	return "http://" + r.Host
}

func (s *Site) seatOrigin(name string) string {
	u := url.URL{Scheme: s.Config.URL.Scheme, Host: name + "." + s.Config.SandboxDomain}
	if port := s.Config.URL.Port(); port != "" {
		u.Host += ":" + port
	}
	return u.String()
}

// hubURL is what a link to the hub's own origin starts with, from where the
// browser is. Under plain HTTP the hub answers to any name, so it stays relative.
func (s *Site) hubURL(r *http.Request) string {
	if s.seatOfHost(r) != "" {
		return s.Config.URL.String()
	}
	return s.Pages.Base
}

// atHub keeps a page off the seats' origins, where a sandbox could read it.
func (s *Site) atHub(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.seatOfHost(r) != "" {
			pages.Redirect(w, r, s.hubURL(r)+r.URL.RequestURI())
			return
		}
		next(w, r)
	}
}

// PublicURL returns the hub's URL as the browser behind an admin's request would find it.
func (s *Site) PublicURL(r *http.Request) string {
	u := *s.Config.URL
	if s.Config.AdminFollowsHost {
		u.Host = strings.TrimSuffix(net.JoinHostPort(hostname(r), u.Port()), ":")
	}
	return u.String()
}

func (s *Site) adminURL(r *http.Request) string {
	u := *s.Config.AdminURL
	if s.Config.AdminFollowsHost && s.seatOfHost(r) == "" {
		u.Host = net.JoinHostPort(hostname(r), u.Port())
	}
	return u.String()
}

func (s *Site) toAdmin(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.Config.HasAdmins() {
			s.message(w, http.StatusNotFound, "This hub has no admins", "To turn their login on, list admins in its config file, and set SANDHUB_ADMIN_KEY.")
			return
		}
		pages.Redirect(w, r, s.adminURL(r)+path)
	}
}
