// Package abuse plays a hostile participant against a test's own hub, for the fault runs
// and the benchmarks. Each abuse goes on, so many at once, until its context ends.
package abuse

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
)

// A Vandal has a seat and a user's token.
type Vandal struct {
	Browser *http.Client
	Prefix  string // of the seat
	User    *api.Client

	// Sent counts what has reached the hub, refused or not.
	Sent atomic.Int64
}

// repeat keeps count copies of try going, each with a pause between tries.
func repeat(ctx context.Context, count int, pause time.Duration, try func()) {
	var copies sync.WaitGroup
	for range count {
		copies.Go(func() {
			for ctx.Err() == nil {
				try()
				select {
				case <-time.After(pause):
				case <-ctx.Done():
				}
			}
		})
	}
	copies.Wait()
}

// hold sends text on each connection, and reads until the hub hangs up.
func (v *Vandal) hold(ctx context.Context, count int, text string) {
	hub, _ := url.Parse(v.User.Endpoint)
	dial := new(net.Dialer).DialContext
	if own, ok := v.Browser.Transport.(*http.Transport); ok && own.DialContext != nil {
		dial = own.DialContext
	}
	raw := []byte(text)
	repeat(ctx, count, 5*time.Second, func() {
		conn, err := dial(ctx, "tcp", hub.Host)
		if err != nil {
			return
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		v.Sent.Add(1)
		_, _ = conn.Write(raw)
		_, _ = io.Copy(io.Discard, conn)
	})
}

// Requests keeps GETs of a path open, as the seat's owner.
func (v *Vandal) Requests(ctx context.Context, count int, path string) {
	hub, _ := url.Parse(v.User.Endpoint)
	head := "GET " + path + " HTTP/1.1\r\nHost: " + hub.Host + "\r\n"
	for _, cookie := range v.Browser.Jar.Cookies(hub) {
		head += "Cookie: " + cookie.String() + "\r\n"
	}
	v.hold(ctx, count, head+"\r\n")
}

// EmptyHeaders are short, and all different.
func EmptyHeaders(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strconv.FormatInt(int64(i), 36) + ":\n")
	}
	return text.String()
}

// Headers sends as many as the hub takes, with no cookie, and never the body that they announce.
func (v *Vandal) Headers(ctx context.Context, count int) {
	v.hold(ctx, count, "POST /hub/login HTTP/1.1\nHost: hub\nContent-Type: application/x-www-form-urlencoded\nContent-Length: 9\n"+EmptyHeaders(12000)+"\n")
}

// Pastes sends 1 MiB to terminals that run a program which does not read, and hangs up.
func (v *Vandal) Pastes(ctx context.Context, count int) {
	paste := append([]byte("exec sleep 1000\n"), bytes.Repeat([]byte("x\n"), 1<<19-8)...)
	repeat(ctx, count, 5*time.Second, func() {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		conn, resp, err := websocket.Dial(ctx, v.User.Endpoint+v.Prefix+"terminal",
			&websocket.DialOptions{HTTPClient: v.Browser, HTTPHeader: http.Header{"Origin": {v.User.Endpoint}}})
		if resp != nil {
			v.Sent.Add(1)
		}
		if err == nil {
			_ = conn.Write(ctx, websocket.MessageBinary, paste)
			<-ctx.Done()
			_ = conn.CloseNow()
		}
	})
}

func (v *Vandal) send(ctx context.Context, method, path, token string, body []byte) {
	req, _ := http.NewRequestWithContext(ctx, method, v.User.Endpoint+path, bytes.NewReader(body))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	client := *v.Browser
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if resp, err := client.Do(req); err == nil {
		v.Sent.Add(1)
		_, _ = io.Copy(io.Discard, resp.Body)
		_ = resp.Body.Close()
	}
}

// Restarts presses the seat's restart button again and again.
func (v *Vandal) Restarts(ctx context.Context, pause time.Duration) {
	repeat(ctx, 1, pause, func() { v.send(ctx, http.MethodPost, "/hub/restart", "", nil) })
}

// UnknownFields puts bodies of nearly 1 MiB that have nothing else.
func (v *Vandal) UnknownFields(ctx context.Context, path, token string) {
	body := []byte(`{"f":0`)
	for i := range 80000 {
		body = fmt.Appendf(body, `,"f%d":0`, i)
	}
	repeat(ctx, 1, 500*time.Millisecond, func() { v.send(ctx, http.MethodPut, path, token, append(body, '}')) })
}

// Jobs submits that many, and cancels them at the end.
func (v *Vandal) Jobs(ctx context.Context, count int, spec api.JobSpec) {
	var submitted []string
	for range count {
		if job, err := v.User.SubmitJob(ctx, spec); err == nil {
			v.Sent.Add(1)
			submitted = append(submitted, job.ID)
		}
	}
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	for i := range submitted { // the last first, so that none starts meanwhile
		_, _ = v.User.CancelJob(ctx, submitted[len(submitted)-1-i])
	}
}
