package kernel

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func frame(flags byte, size uint64, body []byte) []byte {
	return append(binary.BigEndian.AppendUint64([]byte{flags | longSize}, size), body...)
}

func wire(frames [][]byte) (all []byte) {
	for i, body := range frames {
		all = append(all, frame(byte(min(len(frames)-1-i, moreFrames)), uint64(len(body)), body)...)
	}
	return all
}

// listen plays a kernel that greets properly, then writes bytes on iopub and hangs up.
func listen(t *testing.T, written []byte) (got []*Message, err error) {
	link, err := Dial(t.Context(), func(ctx context.Context, port int) (net.Conn, error) {
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		go func() {
			defer listener.Close()
			conn, _ := listener.Accept()
			defer conn.Close()
			kind := map[bool]zmq4.SocketType{true: zmq4.Pub, false: zmq4.Router}[port == Ports[IOPub]]
			peer, _ := zmq4.Open(conn, null.Security(), kind, nil, true, nil)
			if _, _ = peer.RecvMsg(); kind == zmq4.Pub {
				_, _ = conn.Write(written)
			}
		}()
		return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	}, "key")
	if err != nil {
		t.Fatal(err)
	}
	err = link.Receive(func(m *Message) { got = append(got, m) })
	return got, err
}

func TestAKernelThatAnnouncesATerabyteCostsNothing(t *testing.T) {
	for name, written := range map[string][]byte{
		"a terabyte":     frame(0, 1<<40, nil),
		"the most":       frame(0, 1<<64-1, nil),
		"endless frames": bytes.Repeat([]byte{moreFrames, 0}, 2*maxFrames),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := listen(t, written)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrHostile) || spent > 2<<20 {
			t.Errorf("%s: got %v, for %d bytes", name, err, spent)
		}
	}
}

func TestALargeOutputIsLeftOutAndTheNextArrives(t *testing.T) {
	cell := Header{ID: "cell"}
	got, err := listen(t, slices.Concat(
		wire(Notice(cell, strings.Repeat("x", MaxMessage)).frames("key")),
		wire(Notice(cell, "forged").frames("another key")),
		wire(Status(cell, "idle").frames("key")),
	))
	if !errors.Is(err, io.EOF) || len(got) != 2 || !strings.Contains(string(got[0].Content), "8 MiB was left out") || got[0].Parent != cell || got[1].State() != "idle" {
		t.Errorf("got %d messages and %v", len(got), err)
	}
}

type readOnly struct {
	net.Conn
	io.Reader
}

func (r readOnly) Read(p []byte) (int, error) { return r.Reader.Read(p) }

func TestSoundFramesPassUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := make([]byte, greetingSize)
		for _, frames := range rapid.SliceOf(rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 1, 5)).Draw(t, "messages") {
			sent = append(sent, wire(frames)...)
		}
		if got, err := io.ReadAll(newBoundedConn(readOnly{Reader: bytes.NewReader(sent)})); err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("got %x, %v", got, err)
		}
	})
}
