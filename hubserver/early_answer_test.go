package hubserver_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// A browser cannot repeat a POST, so a connection must never end unannounced.
func TestAnAnswerThatOvertakesItsUploadCostsNoLaterRequest(t *testing.T) {
	b := joinRawApp(t, func(conn net.Conn, _ *bufio.Reader, r *http.Request) {
		if r.URL.Query().Has("read") {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")
	})
	target := b.Open(b.Prefix).URL
	var cookies []string
	for _, cookie := range b.Client.Jar.Cookies(target) {
		cookies = append(cookies, cookie.String())
	}
	conn, err := net.Dial("tcp", target.Host)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	in := bufio.NewReader(conn)
	post := func(query, body string) *http.Response {
		t.Helper()
		_, _ = fmt.Fprintf(conn, "POST %s?%s HTTP/1.1\r\nHost: %s\r\nCookie: %s\r\nContent-Length: 4\r\n\r\n%s",
			target.Path, query, target.Host, strings.Join(cookies, "; "), body)
		resp, err := http.ReadResponse(in, nil)
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		if got, _ := io.ReadAll(resp.Body); string(got) != "hello" {
			t.Fatalf("%s: got %s: %s", query, resp.Status, got)
		}
		return resp
	}
	if post("read", "work").Close {
		t.Error("a whole upload ends its connection")
	}
	if post("early", "").Close {
		return
	}
	time.Sleep(50 * time.Millisecond) // for the hub to give up on the upload
	_, _ = io.WriteString(conn, "work")
	post("read&next", "work")
}
