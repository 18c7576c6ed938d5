package proxy

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
)

// filterRequest removes the hub's cookies, and the client's own claims about
// where it is. It leaves other cookies as they are, even malformed ones.
func filterRequest(h http.Header) {
	for name := range h {
		if strings.HasPrefix(name, "X-Forwarded-") || name == "X-Scheme" || name == "X-Real-Ip" {
			delete(h, name)
		}
	}
	var kept []string
	for _, line := range h["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			if !auth.IsHubCookie(pair) {
				kept = append(kept, pair)
			}
		}
	}
	delete(h, "Cookie")
	if cookies := strings.TrimSpace(strings.Join(kept, ";")); cookies != "" {
		h["Cookie"] = []string{cookies}
	}
}

// originWide headers would let one sandbox act on all of the hub's origin.
var originWide = []string{"Service-Worker-Allowed", "Clear-Site-Data", "Strict-Transport-Security", "Alt-Svc", "Nel"}

func filterResponse(h http.Header) {
	for _, name := range originWide {
		delete(h, name)
	}
	if cookies, ok := h["Set-Cookie"]; ok {
		h["Set-Cookie"] = slices.DeleteFunc(cookies, isForbiddenCookie)
	}
}

// isForbiddenCookie does not use http.ParseSetCookie, which rejects or skips much
// that browsers accept.
func isForbiddenCookie(setCookie string) bool {
	pair, attributes, _ := strings.Cut(setCookie, ";")
	for attribute := range strings.SplitSeq(attributes, ";") {
		name, _, _ := strings.Cut(attribute, "=")
		if strings.EqualFold(strings.TrimSpace(name), "domain") {
			return true
		}
	}
	return auth.IsHubCookie(pair) || strings.HasPrefix(strings.TrimLeft(pair, " \t="), auth.SessionIDCookie)
}

// An answerWriter adds the hub's own part to the headers of the last answer.
// That cannot be done up front, since ReverseProxy clears them after a 1xx.
type answerWriter struct {
	http.ResponseWriter
	cookies []string // that the hub has set
	cleared bool
	upload  *upload // nil if the connection does not depend on one
}

func (w *answerWriter) WriteHeader(status int) {
	if h := w.Header(); status < http.StatusOK {
		w.cleared = true
	} else {
		if w.cleared {
			h["Set-Cookie"] = slices.Concat(w.cookies, h["Set-Cookie"])
		}
		if _, given := h["Content-Type"]; !given {
			h["Content-Type"] = nil // or net/http would guess one
		}
		if w.upload != nil && !w.upload.whole.Load() {
			h.Set("Connection", "close")
		}
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets ReverseProxy flush and hijack.
func (w *answerWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
