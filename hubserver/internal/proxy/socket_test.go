package proxy

import (
	"bytes"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"
)

func frame(opcode byte, payload, mask []byte) []byte {
	out := []byte{0x80 | opcode}
	switch n := len(payload); {
	case n < 126:
		out = append(out, 0x80|byte(n))
	case n < 1<<16:
		out = binary.BigEndian.AppendUint16(append(out, 0x80|126), uint16(n))
	default:
		out = binary.BigEndian.AppendUint64(append(out, 0x80|127), uint64(n))
	}
	out = append(out, mask...)
	for i, b := range payload {
		out = append(out, b^mask[i%4])
	}
	return out
}

func TestOnlyNewMessagesCountHoweverTheStreamIsCut(t *testing.T) {
	payloads := [][]byte{{}, []byte("2"), []byte("3"), bytes.Repeat([]byte("a"), 200), make([]byte, 70000)}
	rapid.Check(t, func(t *rapid.T) {
		var stream []byte
		want, previous := 0, -1
		for range rapid.IntRange(0, 12).Draw(t, "frames") {
			mask := rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "mask")
			which := rapid.IntRange(-1, len(payloads)-1).Draw(t, "payload")
			if which < 0 {
				stream = append(stream, frame(0x9, []byte("ping"), mask)...)
				continue
			}
			stream = append(stream, frame(0x2, payloads[which], mask)...)
			if which != previous || len(payloads[which]) >= heartbeatSize {
				want++
			}
			previous = which
		}
		got := 0
		socket := watchedSocket{sent: func() { got++ }}
		for size := rapid.SampledFrom([]int{1, 3, 7, 4096}).Draw(t, "chunk"); len(stream) > 0; {
			n := min(size, len(stream))
			socket.scan(stream[:n])
			stream = stream[n:]
		}
		if got != want {
			t.Fatalf("counted %d, want %d", got, want)
		}
	})
}
