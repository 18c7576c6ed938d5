package hubtest

import (
	"cmp"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A Browser keeps cookies and follows redirects.
type Browser struct {
	Client *http.Client
	Prefix string // of its seat, once it has logged in

	t   testing.TB
	hub string
}

// A Page is the last answer to a request.
type Page struct {
	Status int
	Header http.Header
	Body   string
	URL    *url.URL
}

// Browser returns a browser with no cookies.
func (h *Hub) Browser() *Browser {
	b := NewBrowser(h.t, h.URL)
	b.Client.Transport = h.transport()
	return b
}

// NewBrowser returns a browser for a hub that runs elsewhere.
func NewBrowser(t testing.TB, hubURL string) *Browser {
	jar, _ := cookiejar.New(nil)
	return &Browser{Client: &http.Client{Jar: jar}, t: t, hub: hubURL}
}

// Join logs a new browser in with Key, and waits for its sandbox.
func (h *Hub) Join() *Browser {
	h.t.Helper()
	b := h.Browser()
	b.Login(Key)
	b.Await()
	return b
}

var seatPrefix = regexp.MustCompile(`/user/[^/]+/`)

// Login types a key, and does not wait for the sandbox.
func (b *Browser) Login(key string) Page {
	b.t.Helper()
	page := b.Post("/hub/login", url.Values{"key": {key}})
	b.Prefix = cmp.Or(seatPrefix.FindString(page.URL.Path), b.Prefix)
	return page
}

// Seat returns the name of the browser's seat.
func (b *Browser) Seat() string { return strings.Split(b.Prefix, "/")[2] }

// Await reloads the seat's URL until it is no longer the waiting page.
func (b *Browser) Await() Page {
	b.t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if page := b.Open(b.Prefix); page.Status != http.StatusAccepted {
			return page
		}
	}
	b.t.Fatal("the waiting page never led on")
	return Page{}
}

// Open navigates to a path of the hub, or to a URL.
func (b *Browser) Open(path string, header ...string) Page {
	b.t.Helper()
	return b.Do(http.MethodGet, path, "", append([]string{"Accept", "text/html"}, header...)...)
}

// Post submits a form.
func (b *Browser) Post(path string, form url.Values, header ...string) Page {
	b.t.Helper()
	return b.Do(http.MethodPost, path, form.Encode(),
		append([]string{"Accept", "text/html", "Content-Type", "application/x-www-form-urlencoded"}, header...)...)
}

// Do makes any request. header holds names and values in turn.
func (b *Browser) Do(method, path, body string, header ...string) Page {
	b.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = b.hub + path
	}
	req, err := http.NewRequestWithContext(b.t.Context(), method, path, strings.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := b.Client.Do(req)
	if err != nil {
		b.t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return Page{Status: resp.StatusCode, Header: resp.Header, Body: string(content), URL: resp.Request.URL}
}

// Expect fails the test unless the page has that status and all of that text.
func (p Page) Expect(t testing.TB, status int, text ...string) Page {
	t.Helper()
	if p.Status != status {
		t.Fatalf("%s answered %d, want %d:\n%s", p.URL, p.Status, status, p.Body)
	}
	for _, want := range text {
		if !strings.Contains(p.Body, want) {
			t.Fatalf("%s does not say %q:\n%s", p.URL, want, p.Body)
		}
	}
	return p
}
