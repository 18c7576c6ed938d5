package hubserver_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/internal/runner/process"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// withProcesses starts a hub whose sandboxes have the real inner agent.
func withProcesses(t *testing.T) *hubtest.Hub {
	runner, err := process.New(t.TempDir()+"/sandboxes", slog.Default())
	must(t, err)
	t.Cleanup(func() {
		ids, _ := runner.List(context.Background())
		for _, id := range ids {
			must(t, runner.Stop(context.Background(), id))
		}
	})
	return hubtest.Start(t, hubtest.Options{Config: twoWorkshops, Runner: runner, Loopback: true})
}

// typeLine waits for want, and returns the error that came instead.
func typeLine(t *testing.T, conn *websocket.Conn, line, want string) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := conn.Write(ctx, websocket.MessageBinary, []byte(line+"\r"))
	for screen := ""; err == nil && !strings.Contains(screen, want); {
		var output []byte
		_, output, err = conn.Read(ctx)
		screen += string(output)
	}
	return err
}

func TestASessionOutlivesItsWebsocketAndTheHub(t *testing.T) {
	h := withProcesses(t)
	b := h.Join()
	open := func(session string) *websocket.Conn {
		conn, _ := dialSocket(t, b, h.URL+toolsOf(b)+"terminal?session="+session, h.URL)
		return conn
	}
	conn := open("build")
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte(`{"cols":99,"rows":33}`)))
	must(t, typeLine(t, conn, "kept=42; stty size", "33 99"))
	_ = conn.CloseNow()
	h.Restart()
	must(t, typeLine(t, open("other"), `echo "<$kept>"`, "<>"))
	conn = open("build")
	must(t, typeLine(t, conn, `echo "<$kept>"`, "<42>"))
	b.Do("GET", toolsOf(b)+"shells", "").Expect(t, 200, `{"name":"build"},{"name":"other"`)
	if _, status := dialSocket(t, b, h.URL+toolsOf(b)+"terminal?session=a/b", h.URL); status != 400 {
		t.Errorf("a name with a slash got %d", status)
	}

	if err := typeLine(t, conn, "kill -KILL $PPID", "never"); websocket.CloseStatus(err) != websocket.StatusTryAgainLater {
		t.Errorf("when its agent was killed, it got %v", err)
	}
	conn = open("build")
	must(t, typeLine(t, conn, `echo "<$kept>"`, "<>"))
	if err := typeLine(t, conn, "exit", "never"); websocket.CloseStatus(err) != websocket.StatusNormalClosure {
		t.Errorf("at its exit, it got %v", err)
	}
}

func TestFilesGoInAndOut(t *testing.T) {
	h := withProcesses(t)
	b, content := h.Join(), strings.Repeat("é\x00", 100_000)
	tools := toolsOf(b)
	const name = "new/a%20%22b%3F%FF.html"
	b.Do("PUT", tools+"file/"+name+"?track=up", content).Expect(t, 204)
	b.Do("GET", tools+"transfers/up", "").Expect(t, 200, `"done":300000,"total":300000,"ended":true`)
	b.Do("PUT", tools+"file/"+name, "other").Expect(t, 409, "exists")
	b.Do("PUT", tools+"file/"+name, "other", "Sec-Fetch-Site", "cross-site").Expect(t, 403)
	b.Do("GET", tools+"folder/new", "").Expect(t, 200, `"escaped":"a%20%22b%3F%FF.html","kind":"file","size":300000`)
	if page := b.Open(tools + "file/" + name); page.Body != content || page.Header.Get("Content-Disposition") != `attachment; filename="a \"b?_.html"` {
		t.Errorf("got %d bytes, with %v", len(page.Body), page.Header)
	}
	b.Do("PUT", tools+"file/"+name+"?replace", "").Expect(t, 204)
	b.Do("PUT", tools+"file/top", "1").Expect(t, 204)
	for path, want := range map[string][]string{tools + "archive/new/": {"./a \"b?\xff.html"}, "/hub/download": {"./new/a \"b?\xff.html", "./top"}} {
		if names, err := namesIn(strings.NewReader(b.Open(path).Expect(t, 200).Body)); err != nil || !slices.Equal(names, want) {
			t.Errorf("%s has %q, %v", path, names, err)
		}
	}
	b.Do("DELETE", tools+"file/new", "").Expect(t, 204)
	b.Do("GET", tools+"folder/new", "").Expect(t, 404)
	for _, outside := range []string{"..%2Fx", "%2Fetc%2Fpasswd", "a%00"} {
		b.Do("GET", tools+"file/"+outside, "").Expect(t, 400)
	}
	b.Do("GET", tools+"file/.sandhub/aws.json", "").Expect(t, 403, "credential")
}
