package web

import (
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/pages"
)

func hostname(r *http.Request) string { return strings.ToLower((&url.URL{Host: r.Host}).Hostname()) }

// A place is one of the origins: the hub's if it is zero, or a seat's, or that of one of a seat's ports.
type place struct {
	seat string
	port int
}

// label is the first part of the place's host name.
func (p place) label() string {
	if p.port == 0 {
		return p.seat
	}
	return strconv.Itoa(p.port) + "-" + p.seat
}

func (s *Site) placeOf(r *http.Request) (at place) {
	if s.Config.SandboxDomain == "" {
		return place{}
	}
	label, domain, _ := strings.Cut(hostname(r), ".")
	if number, seat, _ := strings.Cut(label, "-"); parsePort(number) != 0 {
		at.port, label = parsePort(number), seat
	}
	if at.seat = label; domain != s.Config.SandboxDomain || !strings.HasPrefix(label, "guest-") {
		return place{}
	}
	return at
}

// seatOfHost returns the seat whose origin a request is for, or "" for the hub's.
func (s *Site) seatOfHost(r *http.Request) string { return s.placeOf(r).seat }

// origin is what a page at the request's host has for its Origin header.
func (s *Site) origin(r *http.Request) string {
	if at := s.placeOf(r); at.seat != "" {
		return s.originOf(at)
	}
	if s.Config.Secure() {
		return "https://" + s.Config.URL.Host
	}
	return "http://" + r.Host
}

func (s *Site) originOf(at place) string {
	u := url.URL{Scheme: s.Config.URL.Scheme, Host: at.label() + "." + s.Config.SandboxDomain}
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
