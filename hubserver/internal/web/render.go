package web

import (
	"embed"
	"errors"
	"html/template"
	"net/http"
	"sync"

	"github.com/sandhub/sandhub/hubserver/api"
)

//go:embed templates static
var assets embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.ParseFS(assets, "templates/*.html"))
})

// xterm.js writes style elements, hence unsafe-inline.
const contentPolicy = "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"

func (s *Site) render(w http.ResponseWriter, status int, page string, view any) {
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	if err := templates().ExecuteTemplate(w, page+".html", view); err != nil {
		s.Log.Debug("a page was cut short", "page", page, "error", err)
	}
}

type messageView struct{ Title, Text string }

func (s *Site) message(w http.ResponseWriter, status int, title, text string) {
	s.render(w, status, "message", messageView{title, text})
}

func (s *Site) notFound(w http.ResponseWriter, _ *http.Request) {
	s.message(w, http.StatusNotFound, "There is no such page", "Check the address.")
}

func (s *Site) failed(w http.ResponseWriter, err error) {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		s.message(w, refusal.Status, "That cannot be done", refusal.Detail)
		return
	}
	s.Log.Error("a request failed", "error", err)
	s.message(w, http.StatusServiceUnavailable, "The hub could not do that",
		"It could not save the change, so nothing has changed. Try again in a moment."+tellInstructor)
}

func staticFiles() http.Handler {
	files := http.StripPrefix("/hub", http.FileServerFS(assets))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=300")
		files.ServeHTTP(w, r)
	})
}
