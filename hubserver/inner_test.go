package hubserver_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// replaced has sandboxes whose inner agents the test plays.
type replaced struct {
	*memory.Runner
	agent func(id string, request inner.Request, conn net.Conn)
}

func (r replaced) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	if _, err := r.Stats(ctx, id); err != nil || port != inner.Port {
		return r.Runner.Dial(ctx, id, port)
	}
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		var request inner.Request
		if (&inner.Frames{Conn: theirs}).Receive(&request, inner.MaxMessage) == nil {
			r.agent(id, request, theirs)
		}
	}()
	return ours, nil
}

func withAgent(t *testing.T, config string, agent func(string, inner.Request, net.Conn), test func(*testing.T, *hubtest.Hub)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		runner := replaced{memory.New(nil), agent}
		t.Cleanup(runner.Close)
		test(t, hubtest.Start(t, hubtest.Options{Config: config, Runner: runner}))
	})
}

func reply(conn net.Conn, r inner.Reply) *inner.Frames {
	frames := &inner.Frames{Conn: conn}
	r.Version = inner.Version
	_ = frames.Send(r)
	return frames
}

// relayingTo is an agent in whose sandbox app listens on port 3000.
func relayingTo(app http.HandlerFunc) func(string, inner.Request, net.Conn) {
	return func(_ string, request inner.Request, conn net.Conn) {
		if request.Port != 3000 {
			reply(conn, inner.Reply{Error: &inner.Error{Kind: inner.Missing}})
			return
		}
		reply(conn, inner.Reply{})
		one := &oneConn{Conn: conn, closed: make(chan struct{})}
		_ = http.Serve(oneListener{one}, app)
	}
}

type oneConn struct {
	net.Conn
	accepted bool
	closing  sync.Once
	closed   chan struct{}
}

func (c *oneConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

type oneListener struct{ *oneConn }

func (l oneListener) Addr() net.Addr { return l.LocalAddr() }

func (l oneListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.oneConn, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func toolsOf(b *hubtest.Browser) string { return "/tools/" + b.Seat() + "/" }

func TestAReplacedAgentHurtsOnlyItsOwnSeat(t *testing.T) {
	endless := func(conn io.Writer, text string) {
		for err := error(nil); err == nil; time.Sleep(time.Second) {
			_, err = io.WriteString(conn, text)
		}
	}
	for name, misbehave := range map[string]func(net.Conn){
		"silence":        func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
		"noise":          func(conn net.Conn) { endless(conn, "\x00\xff<script>") },
		"a frame of GiB": func(conn net.Conn) { endless(conn, "j\x7f\xff\xff\xff") },
		"a trickle":      func(conn net.Conn) { _, _ = io.WriteString(conn, "j\x00\x00\x70\x00"); endless(conn, " ") },
		"markup": func(conn net.Conn) {
			reply(conn, inner.Reply{Error: &inner.Error{Kind: "x", Text: "<script>alert(1)"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			var hostile string
			withAgent(t, twoWorkshops, func(id string, _ inner.Request, conn net.Conn) {
				if id == hostile {
					misbehave(conn)
				} else {
					reply(conn, inner.Reply{Ports: []inner.Listener{{Port: 3000}}})
				}
			}, func(t *testing.T, h *hubtest.Hub) {
				eve := h.Join()
				hostile = h.Sandboxes()[0].ID
				neighbour := h.Join()
				var tries sync.WaitGroup
				for range 60 {
					for _, route := range []string{"ports", "shells", "folder/", "file/a", "archive/", "port/3000/"} {
						tries.Go(func() {
							page := eve.Open(toolsOf(eve) + route)
							if page.Status < 400 || (strings.Contains(page.Body, "<script>") && strings.Contains(page.Header.Get("Content-Type"), "html")) {
								t.Errorf("%s gave %d: %s", route, page.Status, page.Body)
							}
						})
					}
				}
				synctest.Wait()
				before := time.Now()
				if neighbour.Open(toolsOf(neighbour)+"ports").Expect(t, 200, "3000"); time.Since(before) > 0 {
					t.Errorf("the neighbour waited %v", time.Since(before))
				}
				if tries.Wait(); time.Since(before) > 3*time.Minute {
					t.Errorf("the hub held on for %v", time.Since(before))
				}
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestAnAgentCannotNameAFileOutsideAFolderOrLieAboutItsLength(t *testing.T) {
	withAgent(t, twoWorkshops, func(_ string, request inner.Request, conn net.Conn) {
		frames := reply(conn, inner.Reply{Size: 4, Entries: []inner.Entry{{Name: []byte("../up")}, {Name: []byte("a/b")}, {Name: []byte("..")}, {Name: []byte("fine")}}})
		if request.Op == inner.OpRead {
			_, _ = io.WriteString(frames, "fourHTTP/1.1 200 OK\r\n")
		}
	}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		if listing := b.Open(toolsOf(b)+"folder/").Expect(t, 200, `"fine"`).Body; strings.Count(listing, `"name"`) != 1 {
			t.Errorf("got %s", listing)
		}
		if page := b.Open(toolsOf(b) + "file/x.html"); page.Body != "four" || !strings.HasPrefix(page.Header.Get("Content-Disposition"), "attachment") {
			t.Errorf("got %+v", page)
		}
	})
}

func TestAnAgentsFloodOfSmallFramesIsPaced(t *testing.T) {
	const frames = 3 * inner.MaxFrameRate
	withAgent(t, twoWorkshops, func(_ string, _ inner.Request, conn net.Conn) {
		out := reply(conn, inner.Reply{})
		for range frames {
			_ = out.Send(inner.Event{})
		}
		_ = out.SendData([]byte("positionend"))
	}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		conn, _ := dialSocket(t, b, h.URL+toolsOf(b)+"terminal", h.URL)
		start := time.Now()
		if _, got, err := conn.Read(t.Context()); string(got) != "end" || time.Since(start) < 2*time.Second {
			t.Errorf("got %q, %v after %v", got, err, time.Since(start))
		}
		_ = conn.CloseNow()
	})
}

func TestAnArchiveThatStallsOrIsSparseIsGivenUp(t *testing.T) {
	var sparse bytes.Buffer
	archive := tar.NewWriter(&sparse)
	// archive/tar would leave out the real keys.
	records := map[string]string{"GNU_sparse.size": "4611686018427387904", "GNU_sparse.numblocks": "1", "GNU_sparse.map": "0,0"}
	must(t, errors.Join(archive.WriteHeader(&tar.Header{Name: "../skipped", PAXRecords: records}), archive.Close()))
	for _, content := range []string{"", strings.ReplaceAll(sparse.String(), "GNU_", "GNU.")} {
		withAgent(t, twoWorkshops, func(_ string, _ inner.Request, conn net.Conn) {
			_, _ = io.WriteString(reply(conn, inner.Reply{}), content)
			_, _ = io.Copy(io.Discard, conn)
		}, func(t *testing.T, h *hubtest.Hub) {
			b, start := h.Join(), time.Now()
			if b.Open("/hub/download").Expect(t, 502); time.Since(start) > time.Minute {
				t.Errorf("it took %v", time.Since(start))
			}
		})
	}
}

func TestASandboxWithNoInnerAgentKeepsItsTerminalAndIsToldOfTheRest(t *testing.T) {
	inBubble(t, hubtest.Options{Config: twoWorkshops}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		conn, _ := dialSocket(t, b, h.URL+toolsOf(b)+"terminal?session=build", h.URL)
		expectEcho(t, conn)
		paced, _ := dialSocket(t, b, h.URL+toolsOf(b)+"terminal?paced", h.URL)
		if kind, said, _ := paced.Read(t.Context()); kind != websocket.MessageText || string(said) != `{"plain":true}` {
			t.Errorf("the page was told %q", said)
		}
		for _, route := range []string{"ports", "folder/"} {
			b.Open(toolsOf(b)+route).Expect(t, 501, "restart it")
		}
	})
}
