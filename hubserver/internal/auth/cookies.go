// Package auth holds the hub's cookies and the checks on who is asking.
package auth

import (
	"net/http"
	"strings"
	"time"
)

const (
	hostPrefix = "__Host-"
	namePrefix = "sandhub-"
)

// SessionIDCookie is the one cookie of the hub's that sandboxes get. It is no
// credential, and they cannot set it.
const SessionIDCookie = "jupyterhub-session-id"

// A Cookie is one of the hub's few cookies. Each has a fixed name, so they
// never pile up, and the path /, so the proxy must keep them from sandboxes.
type Cookie struct {
	name   string
	secure bool
	life   time.Duration
}

// NewCookie names a cookie. Under HTTPS its name forbids any other host to set it.
func NewCookie(purpose string, secure bool, life time.Duration) Cookie {
	c := Cookie{name: namePrefix + purpose, secure: secure, life: life}
	if secure {
		c.name = hostPrefix + c.name
	}
	return c
}

// Values returns every value that the request has for the cookie. Without
// HTTPS there can be several, since a sandbox's script can add its own.
func (c Cookie) Values(r *http.Request) []string {
	var values []string
	for _, cookie := range r.CookiesNamed(c.name) {
		values = append(values, cookie.Value)
	}
	return values
}

// Value returns the last of the cookie's values, which is the hub's own, or "".
func (c Cookie) Value(r *http.Request) string {
	values := append([]string{""}, c.Values(r)...)
	return values[len(values)-1]
}

// Set gives the browser the cookie.
func (c Cookie) Set(w http.ResponseWriter, value string) { c.write(w, value, int(c.life.Seconds())) }

// Clear takes the cookie from the browser.
func (c Cookie) Clear(w http.ResponseWriter) { c.write(w, "", -1) }

func (c Cookie) write(w http.ResponseWriter, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: c.name, Value: value, Path: "/", MaxAge: maxAge,
		Secure: c.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// IsHubCookie reports whether "name=value" is, or would come back from a
// browser as, one of the hub's cookies.
func IsHubCookie(pair string) bool {
	// A browser sends the nameless cookie "=a=b" back as "a=b".
	pair = strings.TrimLeft(pair, " \t=")
	return hasPrefixFold(pair, namePrefix) || hasPrefixFold(pair, hostPrefix+namePrefix)
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
