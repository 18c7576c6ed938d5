package kernel

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

func FuzzFrames(f *testing.F) {
	f.Add(wire([][]byte{[]byte("a"), nil, []byte("bc")}))
	f.Add([]byte{moreFrames, 1, 'a', 0, 0})
	f.Add(frame(0, 1<<40, nil))
	f.Add(frame(moreFrames, MaxMessage+1, []byte("cut")))
	f.Fuzz(func(t *testing.T, stream []byte) {
		sent := append(make([]byte, greetingSize), stream...)
		passed, _ := io.ReadAll(newBoundedConn(readOnly{Reader: iotest.OneByteReader(bytes.NewReader(sent))}))
		if len(stream) <= MaxMessage && !bytes.HasPrefix(sent, passed) {
			t.Fatalf("passed on %x", passed)
		}
		// What the ZeroMQ library would allocate for each message.
		var announced uint64
		for rest := passed[greetingSize:]; len(rest) > 0; {
			flags, end := rest[0], 2
			if flags&longSize != 0 {
				end = 9
			}
			var size uint64
			for _, b := range rest[1:end] {
				size = size<<8 | uint64(b)
			}
			if announced += size; max(size, announced) > MaxMessage {
				t.Fatalf("a frame of %d bytes got through, in a message of %d", size, announced)
			}
			if rest = rest[min(uint64(end)+size, uint64(len(rest))):]; flags&moreFrames == 0 {
				announced = 0
			}
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add([]byte(`{"msg_id":"1","msg_type":"status"}`), []byte(`{}`), []byte(`{"execution_state":"idle"}`), uint64(0))
	f.Add([]byte(`{"msg_type":"execute_reply"}`), []byte(`{"msg_id":"1"}`), []byte(nil), uint64(9<<20))
	f.Add([]byte(`null`), []byte(`[]`), []byte(`{`), uint64(0))
	f.Fuzz(func(t *testing.T, header, parent, content []byte, dropped uint64) {
		parts := [][]byte{header, parent, []byte("{}"), content}
		frames := slices.Concat([][]byte{[]byte("topic"), delimiter, sign("key", parts)}, parts)
		m := parse(Shell, frames, "key", dropped)
		if m == nil {
			return
		}
		if forged := parse(Shell, frames, "another key", dropped); forged != nil && (forged.Header.Session != HubSession || !json.Valid(forged.Content)) {
			t.Errorf("a wrong signature gave %+v", forged)
		}
		if len(header)+len(parent) > 512 {
			return // escaping may take it past the limit
		}
		again := parse(Shell, m.frames("key"), "key", 0)
		if again == nil || again.Header != m.Header || again.Parent != m.Parent || again.State() != m.State() {
			t.Errorf("%+v came back as %+v", m, again)
		}
	})
}
