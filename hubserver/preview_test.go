package hubserver_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func devServer(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "" {
		echoSocket(w, r) // which wants an Origin that matches the Host
	} else {
		describeRequest(w, r)
	}
}

func TestAPortIsItsOwnersAloneAndSeesALoopbackHost(t *testing.T) {
	withAgent(t, twoWorkshops, relayingTo(devServer), func(t *testing.T, h *hubtest.Hub) {
		b, other := h.Join(), h.Join()
		port := toolsOf(b) + "port/3000/"
		page := b.Do("POST", port+"a%2Fb?x", "body", "Origin", h.URL, "Cookie", "own=1").Expect(t, 200,
			"POST /a%2Fb?x localhost:3000\nbody", "Origin: http://localhost:3000", "X-Forwarded-Host: 127.0.0.1:8000", "X-Forwarded-Prefix: "+strings.TrimSuffix(port, "/"), "Cookie: own=1")
		if strings.Contains(page.Body, "andhub") {
			t.Errorf("the port saw the hub's cookie:\n%s", page.Body)
		}
		b.Open(toolsOf(b)+"base/3000/x").Expect(t, 200, "GET "+toolsOf(b)+"base/3000/x ")
		b.Open(strings.TrimSuffix(port, "/")+"?q").Expect(t, 200, "GET /?q ")
		conn, _ := dialSocket(t, b, h.URL+port, h.URL)
		expectEcho(t, conn)

		if _, status := dialSocket(t, b, h.URL+port, "http://localhost:3000"); status != 403 {
			t.Errorf("another origin's websocket got %d", status)
		}
		b.Do("POST", port, "", "Sec-Fetch-Site", "cross-site").Expect(t, 403)
		for _, route := range []string{"port/3000/", "base/3000/", "ports", "shells", "folder/", "file/a", "archive/", "terminal"} {
			other.Do("GET", toolsOf(b)+route, "").Expect(t, 401)
		}
		b.Open(toolsOf(b)+"port/4000/").Expect(t, 502, "Nothing listens on port 4000")
		for _, number := range []string{"0", "03000", "65536", "x"} {
			b.Open(toolsOf(b)+"port/"+number+"/").Expect(t, 404)
		}
	})
}

func TestWithASandboxDomainEachPortHasItsOwnOrigin(t *testing.T) {
	withAgent(t, behindProxy+`sandbox_domain = "boxes.example.org"`+twoWorkshops, relayingTo(devServer), func(t *testing.T, h *hubtest.Hub) {
		b, other := h.Join(), h.Join()
		origin, seat := "https://3000-"+b.Seat()+".boxes.example.org", "https://"+b.Seat()+".boxes.example.org"
		h.Browser().Open(origin+"/").Expect(t, 200, "Workshop key")
		for _, link := range []string{origin + "/hub/home?x", toolsOf(b) + "port/3000/hub/home?x"} {
			if page := b.Open(link).Expect(t, 200, "GET /hub/home?x localhost:3000"); page.URL.String() != origin+"/hub/home?x" || strings.Contains(page.Body, "Cookie") {
				t.Errorf("landed on %s:\n%s", page.URL, page.Body)
			}
		}
		conn, _ := dialSocket(t, b, origin, origin)
		expectEcho(t, conn)
		other.Do("GET", origin+"/", "").Expect(t, 401)
		if _, status := dialSocket(t, b, seat+toolsOf(b)+"terminal", origin); status != 403 {
			t.Errorf("a port's page got %d from the terminal", status)
		}
		own, _ := url.Parse(origin)
		cookie := b.Client.Jar.Cookies(own)[0].String()
		h.Browser().Do("GET", origin+"/", "", "Cookie", cookie).Expect(t, 200)
		for _, elsewhere := range []string{seat + toolsOf(b) + "ports", strings.Replace(origin, "3000", "3001", 1) + "/"} {
			h.Browser().Do("GET", elsewhere, "", "Cookie", cookie).Expect(t, 401)
		}
	})
}

func TestARedirectStaysUnderAStrippedPrefix(t *testing.T) {
	expect := func(t *testing.T, b *hubtest.Browser, prefix, location, want string) {
		t.Helper()
		if got := b.Open(prefix + "?redirect=" + url.QueryEscape(location)).Header.Get("Location"); got != want {
			t.Errorf("%s became %s, want %s", location, got, want)
		}
	}
	inBubble(t, withApp(strings.Replace(lab, "command =", "strip_prefix = true, command =", 1), describeRequest), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		expect(t, b, b.Prefix, h.URL+"/next?a#b", b.Prefix+"next?a#b")
		expect(t, b, b.Prefix, h.URL+b.Prefix+"next", b.Prefix+"next")
		expect(t, b, b.Prefix, h.URL+"//example.org", b.Prefix+"example.org")
		expect(t, b, b.Prefix, "https://example.org/next", "https://example.org/next")
		expect(t, b, b.Prefix, "next", "next")
	})
	withAgent(t, twoWorkshops, relayingTo(describeRequest), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		port := toolsOf(b) + "port/3000/"
		expect(t, b, port, "http://localhost:3000/login", port+"login")
		expect(t, b, port, "/login", port+"login")
	})
}

func TestAProfileGivesOnlyItsTools(t *testing.T) {
	withAgent(t, strings.Replace(twoWorkshops, `image = "lab"`, `tools = ["files"]`, 1), relayingTo(describeRequest), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		for _, path := range []string{toolsOf(b) + "port/3000/", toolsOf(b) + "ports", toolsOf(b) + "terminal", b.Prefix + "terminal"} {
			b.Open(path).Expect(t, 404)
		}
		if page := b.Open(b.Prefix).Expect(t, 200, "Upload"); strings.Contains(page.Body, "New shell") {
			t.Error("the page has a terminal")
		}
	})
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		for _, route := range []string{"", "terminal", "folder/", "port/3000/"} {
			b.Open(toolsOf(b)+route).Expect(t, 404)
		}
	})
}
