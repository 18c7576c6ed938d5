package inner

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func frame(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body)))) + body
}

// saying returns the client of an agent that ignores what it is asked, and hangs up unless it is to stall.
func saying(answer string, stall bool) Client {
	return Client{Dial: func(context.Context) (net.Conn, error) {
		ours, theirs := net.Pipe()
		asked := make(chan struct{})
		go func() {
			_ = (&Frames{Conn: theirs}).Receive(new(Request), MaxMessage)
			close(asked)
			_, _ = io.Copy(io.Discard, theirs)
		}()
		go func() {
			<-asked
			if _, _ = io.WriteString(theirs, answer); !stall {
				_ = theirs.Close()
			}
		}()
		return ours, nil
	}}
}

const fine = `{"version":1}`

func TestAStreamEndsCleanlyOnlyIfItIsWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		content := make([]byte, random.IntN(3*MaxData))
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		var wire bytes.Buffer
		frames := &Frames{Conn: &wire}
		for rest := content; len(rest) > 0; {
			n, _ := frames.Write(rest[:1+random.IntN(len(rest))])
			rest = rest[n:]
		}
		_ = frames.Send(Reply{Version: Version})
		cut := bytes.NewBuffer(wire.Bytes()[:random.IntN(wire.Len())])
		if _, err := io.ReadAll(&Stream{Frames: &Frames{Conn: cut}}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("a stream that was cut gave %v", err)
		}
		if got, err := io.ReadAll(&Stream{Frames: frames}); err != nil || !bytes.Equal(got, content) {
			t.Fatalf("got %d of %d bytes, and %v", len(got), len(content), err)
		}
	}
}

func TestWhatIsNotTheProtocolIsRefusedInLittleMemory(t *testing.T) {
	for name, answer := range map[string]string{
		"a web server":   "HTTP/1.1 400 Bad Request\r\n\r\n",
		"4 GiB":          "j\xff\xff\xff\xff",
		"an empty frame": frame('j', ""),
		"data at once":   frame('d', "x"),
		"no version":     frame('j', "{}"),
		"no JSON":        frame('j', "["),
		"tiny entries":   frame('j', `{"version":1,"entries":[`+strings.Repeat("{},", 300_000)+`{}]}`),
	} {
		client := saying(answer, false)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := client.List(t.Context(), "")
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrGarbled) || used > 8*MaxListing {
			t.Errorf("%s: got %v, after %d bytes", name, err, used)
		}
	}
}

func TestWhatAnAgentListsIsFiltered(t *testing.T) {
	client := saying(frame('j', `{"version":7,"new":1,"shells":[{"name":"1"},{"name":"../x"}],"ports":[{"port":-1},{"port":80},{"port":70000}]}`), false)
	if shells, err := client.Shells(t.Context()); err != nil || len(shells) != 1 {
		t.Errorf("got %v, %v", shells, err)
	}
	if ports, err := client.Ports(t.Context()); err != nil || len(ports) != 1 || ports[0].Port != 80 {
		t.Errorf("got %v, %v", ports, err)
	}
	err := saying(frame('j', `{"version":1,"error":{"kind":"missing","text":"\u001b[2J`+strings.Repeat("x", 9000)+`"}}`), false).Remove(t.Context(), "a")
	if KindOf(err) != Missing || len(err.Error()) > 600 || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %.50q, of %d bytes", err, len(err.Error()))
	}
}

func TestAnAgentThatStallsIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, errCall := saying("j\x00", true).Shells(t.Context())
		errUpload := saying(frame('j', fine), true).Write(t.Context(), "a", strings.NewReader("text"), false)
		if errCall == nil || errUpload == nil || time.Since(start) != 2*patience {
			t.Errorf("got %v and %v after %v", errCall, errUpload, time.Since(start))
		}
	})
}

func FuzzAnswers(f *testing.F) {
	f.Add(frame('j', fine) + frame('d', "12345678text") + frame('j', `{"exited":true}`))
	f.Add(frame('j', fine) + frame('d', "short"))
	f.Fuzz(func(t *testing.T, answer string) {
		view, err := saying(answer, false).Attach(t.Context(), Viewer{})
		for err == nil {
			var output Output
			if output, _, err = view.Next(); output != nil && (len(output.Text()) > MaxData || !strings.Contains(answer, string(output))) {
				t.Errorf("got %q at %d", output.Text(), output.Position())
			}
		}
		if view != nil {
			_ = view.Close()
		}
	})
}
