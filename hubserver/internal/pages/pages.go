// Package pages holds the templates and static files of the hub's pages, and
// what participants' and admins' handlers share in serving them.
package pages

import (
	"embed"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/docker/go-units"
)

//go:embed templates static
var assets embed.FS

// Pages serves a hub's pages under its base path.
type Pages struct {
	Base string

	log       *slog.Logger
	templates func() *template.Template
}

// New parses nothing yet, so that a hub starts quickly.
func New(base string, log *slog.Logger) *Pages {
	return &Pages{Base: base, log: log, templates: sync.OnceValue(func() *template.Template {
		functions := template.FuncMap{
			"base": func() string { return base }, "ago": ago, "minutes": minutes, "duration": Duration, "money": money, "inMinutes": inMinutes,
			"size": func(bytes int64) string { return units.BytesSize(float64(bytes)) },
		}
		return template.Must(template.New("").Funcs(functions).ParseFS(assets, "templates/*.html"))
	})}
}

// xterm.js writes style elements, hence unsafe-inline.
func contentPolicy(assets string) string {
	from := strings.TrimSpace("'self' " + assets)
	return "default-src 'self'; style-src " + from + " 'unsafe-inline'; img-src " + from + " data:; base-uri 'none'; frame-ancestors 'none'"
}

// Render answers with a template.
func (p *Pages) Render(w http.ResponseWriter, status int, name string, view any) {
	p.RenderAway(w, status, name, view, "")
}

// RenderAway answers with a template that takes its style and pictures from another origin.
func (p *Pages) RenderAway(w http.ResponseWriter, status int, name string, view any, origin string) {
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", contentPolicy(origin))
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	if err := p.templates().ExecuteTemplate(w, name+".html", view); err != nil {
		p.log.Warn("a page was cut short", "page", name, "error", err)
	}
}

// A Message is a page of a few words, with a way onward.
type Message struct {
	Title, Text string
	Link, Label string // Link is under the base path
}

// Say answers with a message.
func (p *Pages) Say(w http.ResponseWriter, status int, m Message) { p.Render(w, status, "message", m) }

// Static serves /hub/static/.
func Static() http.Handler {
	files := http.StripPrefix("/hub", http.FileServerFS(assets))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=300")
		files.ServeHTTP(w, r)
	})
}

// HasTerminal reports whether xterm.js was built in.
func HasTerminal() bool {
	_, err := fs.Stat(assets, "static/xterm/xterm.js")
	return err == nil
}

// Redirect sends the browser to a location exactly as given, which http.Redirect
// would clean.
func Redirect(w http.ResponseWriter, r *http.Request, location string) {
	status := http.StatusFound
	if r.Method == http.MethodPost {
		status = http.StatusSeeOther
	}
	w.Header().Set("Location", location)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}

// IsNavigation reports whether a browser is to show the answer to a person. A script that merely accepts HTML sends neither header.
func IsNavigation(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-Dest") == "document" || r.Header.Get("Upgrade-Insecure-Requests") != ""
}

const maxFormSize = 16 << 10

// GuardForms refuses posts from other origins, and ones that are large.
func GuardForms(next http.Handler) http.Handler {
	return new(http.CrossOriginProtection).Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
			if err := r.ParseForm(); err != nil {
				http.Error(w, "The form could not be read: "+err.Error()+".", http.StatusBadRequest)
				return
			}
			_ = r.ParseMultipartForm(maxFormSize) // as curl -F sends it
		}
		next.ServeHTTP(w, r)
	}))
}
