package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

const okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// A scriptedApp writes the same bytes after each request.
type scriptedApp struct {
	answer string
	hangUp bool
	conns  []net.Conn // the app's ends
}

func (a *scriptedApp) dial(context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	a.conns = append(a.conns, far)
	go func() {
		defer far.Close()
		for in := bufio.NewReader(far); ; {
			if _, err := http.ReadRequest(in); err != nil {
				return
			}
			if _, _ = io.WriteString(far, a.answer); a.hangUp {
				return
			}
		}
	}()
	return near, nil
}

// fetch returns the body, and then the trailer Sum.
func fetch(ctx context.Context, via *transport, method string) (string, error) {
	r, _ := http.NewRequestWithContext(ctx, method, "http://sandbox/", nil)
	resp, err := via.RoundTrip(r)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body) + resp.Trailer.Get("Sum"), err
}

func TestEachKindOfAnswerEndsWhereItShould(t *testing.T) {
	const sized, chunked = "Content-Length: 9\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n"
	for name, c := range map[string]struct {
		method, answer, want string
		hangUp               bool
		err                  error
		dials                int
	}{
		"HEAD":             {method: "HEAD", answer: "HTTP/1.1 200 OK\r\n" + sized, dials: 1},
		"HEAD, chunked":    {method: "HEAD", answer: "HTTP/1.1 200 OK\r\n" + chunked, dials: 1},
		"HEAD with a body": {method: "HEAD", answer: okAnswer, dials: 4},
		"204":              {answer: "HTTP/1.1 204 No Content\r\n\r\n", dials: 1},
		"304":              {answer: "HTTP/1.1 304 Not Modified\r\n" + sized, dials: 1},
		"a trailer":        {answer: "HTTP/1.1 200 OK\r\n" + chunked + "2\r\nok\r\n0\r\nSum: 7\r\n\r\n", want: "ok7", dials: 1},
		"HTTP/1.0":         {answer: "HTTP/1.0 200 OK\r\n\r\nok", hangUp: true, want: "ok", dials: 4},
		"a short body":     {answer: "HTTP/1.1 200 OK\r\n" + sized + "ok", hangUp: true, want: "ok", err: io.ErrUnexpectedEOF, dials: 4},
		"no last chunk":    {answer: "HTTP/1.1 200 OK\r\n" + chunked + "2\r\nok\r\n", hangUp: true, want: "ok", err: io.ErrUnexpectedEOF, dials: 4},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				app := &scriptedApp{answer: c.answer, hangUp: c.hangUp}
				via := newTransport(t.Context(), app.dial, maxIdle)
				for _, pause := range []time.Duration{0, watchAfter, time.Second, 0} {
					if got, err := fetch(t.Context(), via, c.method); got != c.want || !errors.Is(err, c.err) {
						t.Errorf("got %q, %v", got, err)
					}
					time.Sleep(pause)
				}
				if len(app.conns) != c.dials {
					t.Errorf("made %d connections, want %d", len(app.conns), c.dials)
				}
			})
		})
	}
}

func TestAnIdleConnectionThatStirsIsDropped(t *testing.T) {
	for name, stir := range map[string]func(net.Conn){
		"a farewell": func(c net.Conn) { _, _ = io.WriteString(c, "HTTP/1.1 503 Bye\r\nContent-Length: 3\r\n\r\nbye") },
		"a hang-up":  func(c net.Conn) { _ = c.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				app := &scriptedApp{answer: okAnswer}
				via := newTransport(t.Context(), app.dial, maxIdle)
				for i := range 3 {
					if got, err := fetch(t.Context(), via, "GET"); got != "ok" {
						t.Fatalf("got %q, %v", got, err)
					}
					go stir(app.conns[i])
					if time.Sleep(time.Second); via.pooled.take() != nil {
						t.Fatal("the connection is still in the pool")
					}
				}
			})
		})
	}
}

func TestGivingUpOnAWatchedConnectionSendsNothingAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app := &scriptedApp{answer: okAnswer}
		via := newTransport(t.Context(), app.dial, maxIdle)
		_, _ = fetch(t.Context(), via, "GET")
		time.Sleep(time.Second)
		app.answer = ""
		ctx, cancel := context.WithTimeout(t.Context(), 2*idleTimeout)
		defer cancel()
		if _, err := fetch(ctx, via, "GET"); !errors.Is(err, context.DeadlineExceeded) || len(app.conns) != 1 {
			t.Errorf("got %v after %d connections", err, len(app.conns))
		}
	})
}
