package hubserver_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// sendRaw writes the start of a request, and reads nothing. An empty line in text ends the headers.
func sendRaw(t *testing.T, h *hubtest.Hub, b *hubtest.Browser, line, text string) net.Conn {
	t.Helper()
	conn, err := b.Client.Transport.(*http.Transport).DialContext(t.Context(), "tcp", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	hub, _ := url.Parse(h.URL)
	head := line + " HTTP/1.1\nHost: " + hub.Host + "\n"
	for _, cookie := range b.Client.Jar.Cookies(hub) {
		head += "Cookie: " + cookie.String() + "\n"
	}
	if _, err := io.WriteString(conn, strings.ReplaceAll(head+text, "\n", "\r\n")); err != nil {
		t.Fatal(err)
	}
	return conn
}

func hungUp(conn net.Conn) bool {
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	_, err := conn.Write(nil)
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

func TestASlowClientIsCutOff(t *testing.T) {
	const form = "Content-Type: application/x-www-form-urlencoded\nContent-Length: 9000\n\n"
	const upload = "Content-Length: 9000\n\n"
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		owner, stranger := h.Join(), h.Browser()
		trickling := map[string]net.Conn{
			"headers":                    sendRaw(t, h, stranger, "GET /hub/login", "X-Slow: "),
			"a form":                     sendRaw(t, h, stranger, "POST /hub/login", form),
			"a body that is no form":     sendRaw(t, h, stranger, "POST /hub/login", upload),
			"a body on a GET":            sendRaw(t, h, stranger, "GET /hub/health", upload),
			"a body with no token":       sendRaw(t, h, stranger, "PUT /api/profiles/lab", upload),
			"a body for another's seat":  sendRaw(t, h, stranger, "POST "+owner.Prefix, upload),
			"the body of an owner's 302": sendRaw(t, h, owner, "POST "+strings.TrimSuffix(owner.Prefix, "/"), upload),
		}
		for _, conn := range trickling {
			go func() { _, _ = io.Copy(io.Discard, conn) }()
		}
		deaf := map[string]net.Conn{
			"a page":         sendRaw(t, h, stranger, "GET /hub/login", "\n"),
			"a long answer":  sendRaw(t, h, stranger, "GET /api/openapi.json", "\n"),
			"a refusal":      sendRaw(t, h, stranger, "GET "+owner.Prefix, "\n"),
			"an owner's 302": sendRaw(t, h, owner, "GET "+strings.TrimSuffix(owner.Prefix, "/"), "\n"),
		}
		h.Join().Open("/hub/home").Expect(t, 200)

		for range 60 {
			time.Sleep(5 * time.Second)
			for _, conn := range trickling {
				_ = conn.SetWriteDeadline(time.Now().Add(time.Millisecond))
				_, _ = conn.Write([]byte("x"))
			}
			owner.Open(owner.Prefix).Expect(t, 200)
		}
		for what, conn := range trickling {
			if !hungUp(conn) {
				t.Errorf("the hub still waits for %s", what)
			}
		}
		for what, conn := range deaf {
			if !hungUp(conn) {
				t.Errorf("the hub still waits for %s to be read", what)
			}
		}
	})
}

func TestAnOwnerMayTakeTheirTime(t *testing.T) {
	app := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "" {
			echoSocket(w, r)
		} else {
			describeRequest(w, r)
		}
	}
	inBubble(t, withApp("", app), func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(1))})
		b, next := h.Join(), h.Browser()
		next.Login(hubtest.Key)
		var waiting sync.WaitGroup
		waiting.Go(func() { next.Do("GET", "/hub/progress", "").Expect(t, 200, `"done":true`) })
		socket, _ := dialSocket(t, b, h.URL+b.Prefix, h.URL)
		upload := sendRaw(t, h, b, "POST "+b.Prefix, "Content-Length: 9\n\nslow")

		time.Sleep(10 * time.Minute)
		expectEcho(t, socket)
		_, _ = io.WriteString(upload, " body")
		resp, err := http.ReadResponse(bufio.NewReader(upload), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if got, _ := io.ReadAll(resp.Body); !strings.Contains(string(got), "slow body") {
			t.Errorf("the app got %q", got)
		}
		b.Open("/hub/logout")
		waiting.Wait()
	})
}

func TestAnOwnerWhoNeverReadsHoldsBackOnlyTheirApp(t *testing.T) {
	var written atomic.Int64
	var released atomic.Bool
	app := func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("large") {
			return
		}
		defer released.Store(true)
		w.Header().Set("Content-Length", "64000000")
		for n, err := 0, error(nil); err == nil; written.Add(int64(n)) {
			n, err = w.Write(make([]byte, 4000))
		}
	}
	inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		conn := sendRaw(t, h, b, "GET "+b.Prefix+"?large", "\n")
		time.Sleep(time.Minute)
		if got := written.Load(); got == 0 || got > 1<<20 {
			t.Errorf("the hub took %d bytes that nobody reads", got)
		}
		h.Join().Open("/hub/home").Expect(t, 200)
		b.Open(b.Prefix).Expect(t, 200)

		_ = conn.Close()
		if time.Sleep(time.Minute); !released.Load() {
			t.Error("the app still writes to a client that has gone")
		}

		conn = sendRaw(t, h, b, "GET "+b.Prefix+"?large", "\n")
		time.Sleep(time.Minute)
		b.Open("/hub/logout")
		if time.Sleep(time.Minute); !hungUp(conn) {
			t.Error("the socket outlived the seat")
		}
	})
}

// endlessHeaders counts what the hub takes of an answer whose headers never end.
func endlessHeaders(w http.ResponseWriter, header string, taken *atomic.Int64) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	for n, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\nX: "); err == nil && taken.Add(int64(n)) < 64<<20; {
		n, err = io.WriteString(conn, header)
	}
}

func TestEndlessHeadersAreCutShort(t *testing.T) {
	headers := map[string]string{"line": strings.Repeat("x", 4096), "lines": strings.Repeat("x\r\nX: ", 700)}
	var taken atomic.Int64
	app := func(w http.ResponseWriter, r *http.Request) {
		if header, ok := headers[r.URL.RawQuery]; ok {
			endlessHeaders(w, header, &taken)
		}
	}
	inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		for kind := range headers {
			for _, method := range []string{"GET", "POST"} {
				b.Do(method, b.Prefix+"?"+kind, "").Expect(t, 502, "not answering")
				synctest.Wait()
				if got := taken.Swap(0); got > 1<<20 {
					t.Errorf("%s, one endless %s: the hub took %d bytes", method, kind, got)
				}
			}
		}
		b.Open(b.Prefix).Expect(t, 200)
	})
}

func TestAnAppThatNeverAnswersHoldsOnlyItsOwnersRequests(t *testing.T) {
	var held atomic.Int32
	app := func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("never") {
			held.Add(1)
			defer held.Add(-1)
			<-r.Context().Done()
		}
	}
	inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
		b, other := h.Join(), h.Join()
		expectHeld := func(want int32) {
			t.Helper()
			if synctest.Wait(); held.Load() != want {
				t.Fatalf("the app holds %d requests, want %d", held.Load(), want)
			}
		}
		var requests sync.WaitGroup
		ask := func(ctx context.Context) {
			for range 20 {
				requests.Go(func() {
					req, _ := http.NewRequestWithContext(ctx, "GET", h.URL+b.Prefix+"?never", nil)
					if resp, err := b.Client.Do(req); err == nil {
						_ = resp.Body.Close()
					}
				})
			}
			expectHeld(20)
		}

		ctx, giveUp := context.WithCancel(t.Context())
		ask(ctx)
		other.Open(other.Prefix).Expect(t, 200)
		giveUp()
		expectHeld(0)

		ask(t.Context())
		b.Post("/hub/restart", nil)
		requests.Wait()
		b.Await().Expect(t, 200)
	})
}

func TestAppsThatNeverGetReadyDoNotBlockTheLine(t *testing.T) {
	for name, app := range map[string]http.HandlerFunc{
		"silence": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"endless headers": func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(5 * time.Second) // or the hub would ask a thousand times
			endlessHeaders(w, strings.Repeat("x", 4096), new(atomic.Int64))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var started atomic.Int32
			opts := hubtest.Options{Config: "max_starts = 1\n" + lab, App: func(sandbox.Spec) http.Handler {
				if started.Add(1) == 1 {
					return app
				}
				return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "sound") })
			}}
			inBubble(t, opts, func(t *testing.T, h *hubtest.Hub) {
				stuck, next := h.Browser(), h.Browser()
				stuck.Login(hubtest.Key).Expect(t, 202)
				next.Login(hubtest.Key)
				time.Sleep(20 * time.Second)
				next.Open(next.Prefix).Expect(t, 200, "sound")
				time.Sleep(6 * time.Minute)
				stuck.Open(stuck.Prefix).Expect(t, 424, "Its app never answered")
			})
		})
	}
}
