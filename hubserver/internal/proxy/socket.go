package proxy

import (
	"encoding/binary"
	"io"
)

// A watchedSocket passes a browser's websocket frames on untouched, and calls
// sent for those that show a person at work. Pings, pongs and closes do not.
// Nor does a message like the one before it, which is how apps write heartbeats.
type watchedSocket struct {
	io.ReadWriteCloser
	sent func()

	header   []byte // of the current frame, as far as it has come
	left     uint64 // of its payload
	position int    // in its payload

	sum, previous uint64 // of unmasked payloads
}

func (w *watchedSocket) Write(p []byte) (int, error) {
	w.scan(p)
	return w.ReadWriteCloser.Write(p)
}

func (w *watchedSocket) scan(p []byte) {
	for len(p) > 0 {
		if !w.headerIsWhole() {
			w.header, p = append(w.header, p[0]), p[1:]
			if !w.headerIsWhole() {
				continue
			}
			w.left = w.payloadLength()
			w.position, w.sum = 0, w.left+1
		}
		payload := p[:min(uint64(len(p)), w.left)]
		w.add(payload)
		p, w.left = p[len(payload):], w.left-uint64(len(payload))
		if w.left == 0 {
			w.endFrame()
		}
	}
}

// headerIsWhole assumes a mask, which every frame from a browser has.
func (w *watchedSocket) headerIsWhole() bool {
	if len(w.header) < 2 {
		return false
	}
	switch w.header[1] & 0x7f {
	case 126:
		return len(w.header) == 8
	case 127:
		return len(w.header) == 14
	}
	return len(w.header) == 6
}

func (w *watchedSocket) payloadLength() uint64 {
	switch len(w.header) {
	case 8:
		return uint64(binary.BigEndian.Uint16(w.header[2:]))
	case 14:
		return binary.BigEndian.Uint64(w.header[2:])
	}
	return uint64(w.header[1] & 0x7f)
}

// heartbeatSize is more than a heartbeat takes. Longer messages always count.
const heartbeatSize = 256

func (w *watchedSocket) add(payload []byte) {
	mask := w.header[len(w.header)-4:]
	for _, b := range payload[:min(len(payload), heartbeatSize-w.position)] {
		w.sum = (w.sum ^ uint64(b^mask[w.position%4])) * 1099511628211 // FNV's prime
		w.position++
	}
}

func (w *watchedSocket) endFrame() {
	const controlBit = 0x08
	if w.header[0]&controlBit == 0 {
		if w.sum != w.previous || w.position == heartbeatSize {
			w.sent()
		}
		w.previous = w.sum
	}
	w.header = w.header[:0]
}
