package hubserver_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/tcptest"
)

func withApp(config string, app http.HandlerFunc) hubtest.Options {
	return hubtest.Options{Config: config, App: func(sandbox.Spec) http.Handler { return app }}
}

func describeRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if to := r.URL.Query().Get("redirect"); to != "" {
		w.Header().Set("Location", to)
	}
	w.Header()["Content-Type"] = nil
	_, _ = fmt.Fprintf(w, "%s %s %s\n%s\n", r.Method, r.RequestURI, r.Host, body)
	_ = r.Header.Write(w)
}

func TestRequestsArriveAsTheyWereSent(t *testing.T) {
	inBubble(t, withApp(lab, describeRequest), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		target := b.Prefix + "a%2Fb//../c%20d?x=1;y=%zz&x"
		page := b.Do("PATCH", target, "<html>", "Cookie", `raw={"a": 1}; __Host-Sandhub-x=1; b=2`, "Authorization", "token abc",
			"X-Forwarded-Proto", "https", "X-Forwarded-For", "192.0.2.1", "X-Real-Ip", "192.0.2.1", "X-Scheme", "https", "Forwarded", "for=192.0.2.1",
		).Expect(t, 200, "PATCH "+target+" 127.0.0.1:8000\n<html>\n", "Cookie: raw={\"a\": 1}; b=2; jupyterhub-session-id=", "Authorization: token abc",
			"X-Forwarded-Proto: http\r\n", "X-Forwarded-For: 127.0.0.1\r\n")
		for _, unwanted := range []string{"andhub", "192.0.2.1", "https", "Accept-Encoding"} {
			if strings.Contains(page.Body, unwanted) {
				t.Errorf("the app saw %q:\n%s", unwanted, page.Body)
			}
		}
		if kind := page.Header.Get("Content-Type"); kind != "" {
			t.Errorf("the hub guessed the type %s", kind)
		}
		b.Do("POST", b.Prefix, "", "Sec-Fetch-Site", "same-site").Expect(t, 403)
		b.Open(strings.TrimSuffix(b.Prefix, "/")+"?q").Expect(t, 200, "GET "+b.Prefix+"?q ")
	})
}

func TestStripPrefix(t *testing.T) {
	config := strings.Replace(lab, "command =", `strip_prefix = true, start_path = "/start", command =`, 1)
	inBubble(t, withApp(config, describeRequest), func(t *testing.T, h *hubtest.Hub) {
		b := h.Browser()
		b.Login(hubtest.Key).Expect(t, 200, "GET /start ")
		page := b.Open(b.Prefix+"a%2Fb?redirect=/next").Expect(t, 200, "GET /a%2Fb?redirect")
		if to := page.Header.Get("Location"); to != b.Prefix+"next" {
			t.Errorf("redirected to %s", to)
		}
	})
}

func TestASandboxCannotReachBeyondItsPath(t *testing.T) {
	hostile := func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{
			"own=1; Path=/user/", "a=1; DOMAIN = example.org", "b=\"; domain=example.org", "sandhub-seat=x",
			" __host-sandhub-seat=x; Secure", "=sandhub-seat=x", "other=domain",
		}
		w.Header().Set("Service-Worker-Allowed", "/")
		w.Header().Set("Clear-Site-Data", `"*"`)
		if r.URL.Query().Has("hints") {
			w.WriteHeader(http.StatusEarlyHints)
		}
	}
	inBubble(t, withApp(lab, hostile), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		var answers []http.Header
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			answers = append(answers, http.Header(header))
			return nil
		}})
		req, _ := http.NewRequestWithContext(ctx, "GET", h.URL+b.Prefix+"?hints", nil)
		resp, err := b.Client.Do(req)
		if err != nil || len(answers) != 1 {
			t.Fatal(err, answers)
		}
		defer resp.Body.Close()
		for _, header := range append(answers, resp.Header) {
			if !slices.Equal(header["Set-Cookie"], []string{"own=1; Path=/user/", "other=domain"}) ||
				header.Get("Service-Worker-Allowed")+header.Get("Clear-Site-Data") != "" {
				t.Errorf("got %v", header)
			}
		}
	})
}

func TestAnInterimAnswerChangesNothingInTheLast(t *testing.T) {
	app := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("hints") {
			w.WriteHeader(http.StatusEarlyHints)
		}
		w.Header()["Content-Type"] = nil
		_, _ = io.WriteString(w, "<html>")
	}
	inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		hub := b.Await().URL
		for _, query := range []string{"", "?hints"} {
			b.Client.Jar.SetCookies(hub, []*http.Cookie{{Name: "jupyterhub-session-id", Path: "/", MaxAge: -1}})
			header := b.Open(b.Prefix+query).Expect(t, 200, "<html>").Header
			if cookies := header["Set-Cookie"]; header.Get("Content-Type") != "" || len(cookies) != 1 || !strings.HasPrefix(cookies[0], "jupyterhub-session-id=") {
				t.Errorf("%q got %v", query, header)
			}
		}
	})
}

func TestAStreamArrivesBeforeItEnds(t *testing.T) {
	app := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "first\n")
		if r.URL.Query().Has("stream") {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}
	inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		resp, err := b.Client.Get(h.URL + b.Prefix + "?stream")
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if line, err := bufio.NewReader(resp.Body).ReadString('\n'); line != "first\n" {
			t.Errorf("got %q, %v", line, err)
		}
	})
}

func echoSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	stream := websocket.NetConn(context.Background(), conn, websocket.MessageBinary)
	_, _ = io.Copy(stream, stream)
}

func dialSocket(t *testing.T, b *hubtest.Browser, url, origin string) (*websocket.Conn, int) {
	t.Helper()
	conn, resp, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPClient: b.Client, HTTPHeader: http.Header{"Origin": {origin}}})
	if resp == nil {
		t.Fatal(err)
	}
	if conn != nil {
		t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, resp.StatusCode
}

func expectEcho(t *testing.T, conn *websocket.Conn) {
	t.Helper()
	go func() { _ = conn.Write(t.Context(), websocket.MessageBinary, []byte("ping")) }()
	if _, got, err := conn.Read(t.Context()); string(got) != "ping" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestAWebsocketNeedsTheOwnerAndTheExactOrigin(t *testing.T) {
	for name, config := range map[string]string{"app": lab, "terminal": `profile "lab" {}` + "\n" + `workshop "intro" { profiles = ["lab"] }`} {
		t.Run(name, func(t *testing.T) {
			opts := withApp(config, echoSocket)
			opts.Loopback = true
			h := hubtest.Start(t, opts)
			b := h.Join()
			url := h.URL + b.Prefix + "terminal"
			for _, origin := range []string{"", "null", "http://127.0.0.1:1", strings.Replace(h.URL, "http", "https", 1)} {
				if _, status := dialSocket(t, b, url, origin); status != 403 {
					t.Errorf("origin %q got %d", origin, status)
				}
			}
			if _, status := dialSocket(t, h.Join(), url, h.URL); status != 401 {
				t.Errorf("another seat got %d", status)
			}
			conn, _ := dialSocket(t, b, url, h.URL)
			expectEcho(t, conn)
			b.Open("/hub/logout")
			if _, _, err := conn.Read(t.Context()); err == nil {
				t.Error("the socket outlived the seat")
			}
		})
	}
}

// overTCP sends every dial to one real listener.
type overTCP struct {
	*memory.Runner
	address string
}

func (r overTCP) Dial(context.Context, string, int) (net.Conn, error) {
	return net.Dial("tcp", r.address)
}

// joinRawApp serves each connection's first request with serve, and closes it.
func joinRawApp(t *testing.T, serve func(net.Conn, *bufio.Reader, *http.Request)) *hubtest.Browser {
	address := tcptest.Serve(t, func(conn net.Conn) {
		in := bufio.NewReader(conn)
		if r, err := http.ReadRequest(in); err == nil {
			serve(conn, in, r)
		}
	})
	return hubtest.Start(t, hubtest.Options{Config: lab, Loopback: true, Runner: overTCP{memory.New(nil), address}}).Join()
}

func TestAnAppThatClosesWithoutSayingSoFailsNoRequest(t *testing.T) {
	b := joinRawApp(t, func(conn net.Conn, in *bufio.Reader, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
		_, _ = in.Peek(1) // the worst moment: when the next request is on its way
	})
	var clients sync.WaitGroup
	for _, request := range [][2]string{{"GET", ""}, {"GET", ""}, {"GET", "body"}, {"POST", "body"}, {"POST", ""}, {"DELETE", ""}} {
		clients.Go(func() {
			for range 50 {
				if page := b.Do(request[0], b.Prefix, request[1]); page.Status != 200 {
					t.Errorf("%s got %d", request, page.Status)
				}
			}
		})
	}
	clients.Wait()
}

func TestWhatAnAppWritesAfterAnAnswerIsNotTheNextOne(t *testing.T) {
	const answer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	for name, writes := range map[string][2]string{
		"a second answer at once":  {answer + "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstale", ""},
		"a farewell after a while": {answer, "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n"},
		"more than it announced":   {answer, "surplus\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := joinRawApp(t, func(conn net.Conn, in *bufio.Reader, _ *http.Request) {
				_, _ = io.WriteString(conn, writes[0])
				_, _ = in.Peek(1)
				_, _ = io.WriteString(conn, writes[1])
			})
			for range 5 {
				b.Do("GET", b.Prefix, "").Expect(t, 200, "ok")
			}
		})
	}
}

func TestAnImpossibleStatusIsABadGateway(t *testing.T) {
	b := joinRawApp(t, func(conn net.Conn, _ *bufio.Reader, r *http.Request) {
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 %s Odd\r\nContent-Length: 0\r\n\r\n", cmp.Or(r.URL.RawQuery, "200"))
	})
	for _, method := range []string{"GET", "POST"} {
		for _, status := range []string{"042", "101"} {
			b.Do(method, b.Prefix+"?"+status, "").Expect(t, 502)
		}
	}
}

func TestAnEarlyRefusalOfAnUploadGetsThrough(t *testing.T) {
	b := joinRawApp(t, func(conn net.Conn, _ *bufio.Reader, _ *http.Request) {
		_, _ = io.WriteString(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
	})
	for range 20 {
		b.Do("POST", b.Prefix, strings.Repeat("x", 200<<10)).Expect(t, 413)
	}
}

// counting knows how many connections the hub has made to apps, and still has.
type counting struct {
	*memory.Runner
	made, open atomic.Int32
}

func (r *counting) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	conn, err := r.Runner.Dial(ctx, id, port)
	if err != nil {
		return nil, err
	}
	r.made.Add(1)
	r.open.Add(1)
	return countedConn{conn, sync.OnceFunc(func() { r.open.Add(-1) })}, nil
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func TestConnectionsArePooledBoundedAndClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		runner := &counting{Runner: memory.New(func(sandbox.Spec) http.Handler {
			return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Has("slow") {
					<-release
				}
			})
		})}
		defer runner.Close()
		h := hubtest.Start(t, hubtest.Options{Config: lab, Runner: runner})
		expectOpen := func(want int32) {
			t.Helper()
			synctest.Wait()
			if got := runner.open.Load(); got != want {
				t.Errorf("%d connections are open, want %d", got, want)
			}
		}
		b := h.Join()
		before := runner.made.Load()
		for range 100 {
			synctest.Wait()
			b.Do("GET", b.Prefix, "").Expect(t, 200)
		}
		if made := runner.made.Load() - before; made > 0 {
			t.Errorf("requests in turn made %d connections", made)
		}

		var requests sync.WaitGroup
		for range 512 {
			requests.Go(func() { b.Do("GET", b.Prefix+"?slow", "") })
		}
		expectOpen(512)
		b.Do("GET", b.Prefix, "").Expect(t, 429)
		close(release)
		requests.Wait()
		expectOpen(64)
		time.Sleep(2 * time.Minute)
		expectOpen(0)

		b.Do("GET", b.Prefix, "").Expect(t, 200)
		expectOpen(1)
		b.Open("/hub/logout")
		expectOpen(0)
	})
}
