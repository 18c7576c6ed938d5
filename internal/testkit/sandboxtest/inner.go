package sandboxtest

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/shelltest"
)

func (h hub) innerOf(id string) inner.Client {
	return inner.Client{Token: id, Dial: func(ctx context.Context) (net.Conn, error) { return h.Dial(ctx, id, inner.Port) }}
}

func (h hub) startInner(t *testing.T, id string) {
	t.Helper()
	if got := h.exec(t, id, strings.NewReader(id+"\n"), inner.Program); got.code != 0 || got.stdout != inner.Greeting {
		t.Fatalf("the inner agent did not start: %+v", got)
	}
}

func testInner(t *testing.T, target Target) {
	name, spec, shell := newID(), target.spec(), inner.Viewer{Shell: "1", Size: inner.Size{Cols: 100, Rows: 30}}
	started := t.Run("first hub", func(t *testing.T) {
		h := openHub(t, target, name)
		h.start(t, spec)
		h.await(t, spec.ID, sandbox.Running)
		h.startInner(t, spec.ID)
		shelltest.Attach(t, h.innerOf(spec.ID), shell).Run(`PS1='ready$? '; kept=$((6*7)); stty size`, "30 100")
	})
	h := openHub(t, target, name)
	if h.stopAfter(t, spec.ID); !started {
		return
	}
	h.await(t, spec.ID, sandbox.Running)
	h.startInner(t, spec.ID) // which finds the first
	client := h.innerOf(spec.ID)
	screen := shelltest.Attach(t, client, shell)
	screen.Await("30 100")
	screen.Run(`echo "<$kept>"`, "<42>")

	screen.Run(`sh -c 'echo asleep$((1+1)); exec sleep 1000'`, "asleep2")
	screen.Type(strings.Repeat(strings.Repeat("x", 99)+"\r", 2000))
	screen.Type("\x03")
	screen.Await("ready130 ")
	if text := screen.Run(`echo "[$kept]"`, "[42]").Text; strings.Contains(text, "not found") {
		t.Errorf("the paste was run after Ctrl-C: %q", text[len(text)-300:])
	}

	screen.Run(`sh -c 'trap "stty size" WINCH; echo watching$((1+1)); while :; do sleep 0.05; done'`, "watching2")
	if err := screen.Control(inner.Control{Size: inner.Size{Cols: 132, Rows: 43}}); err != nil {
		t.Fatal(err)
	}
	screen.Await("43 132")
	screen.Type("\x1a")
	screen.Await("Stopped")

	if err := client.Write(t.Context(), "a/b", strings.NewReader("uploaded\n"), false); err != nil {
		t.Fatal(err)
	}
	screen.Run("cat a/b", "uploaded")

	port := freePort(t)
	screen.Type(fmt.Sprintf("HOST=127.0.0.1 '%s' listen %d\r", strings.Join(target.Guest, "' '"), port))
	awaitListening := func(want ...int) {
		eventually(t, func(ctx context.Context) error {
			listed, err := client.Ports(ctx)
			if err == nil && !slices.EqualFunc(listed, want, func(l inner.Listener, port int) bool { return l.Port == port && l.Program != "" }) {
				return fmt.Errorf("it lists %v, want %v", listed, want)
			}
			return err
		})
	}
	awaitListening(port)
	conn, err := client.Relay(patiently(t), port)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	if answer, err := io.ReadAll(conn); err != nil || !strings.HasSuffix(string(answer), fmt.Sprint(port)) {
		t.Errorf("got %q, %v", answer, err)
	}
	if err := client.HangUp(t.Context(), shell.Shell); err != nil {
		t.Fatal(err)
	}
	awaitListening()
}

// freePort is for a runner whose sandboxes share this machine's network.
func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
