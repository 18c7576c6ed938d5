package budget

import (
	"io"
	"net"
	"time"

	"golang.org/x/time/rate"
)

const (
	// bulkPerCore leaves most of each core to those who ask for little.
	bulkPerCore = 64 << 20
	bulkBurst   = 256 << 10

	// Less than small never waits, such as a header or a keystroke. A reader whose 4 KiB buffer is filled does.
	small = 4 << 10
)

// A Bandwidth is what a hub carries in bulk, to and from all sandboxes together.
type Bandwidth struct{ limiter *rate.Limiter }

// NewBandwidth returns that of a hub with so many cores.
func NewBandwidth(cores int) Bandwidth {
	return Bandwidth{rate.NewLimiter(rate.Limit(cores)*bulkPerCore, bulkBurst)}
}

// A Share is one sandbox's part of a bandwidth. It waits with one piece at a time,
// so that busy shares get the same however many connections each has.
type Share struct {
	limiter *rate.Limiter
	turn    chan struct{}
}

// Share returns a new one.
func (b Bandwidth) Share() Share { return Share{b.limiter, make(chan struct{}, 1)} }

func (s Share) throttle(size int) {
	if size >= small {
		s.throttleUntil(nil, size)
	}
}

func (s Share) throttleUntil(gone <-chan struct{}, size int) {
	select {
	case s.turn <- struct{}{}:
	case <-gone:
		return
	}
	defer func() { <-s.turn }()
	for ; size > 0; size -= bulkBurst {
		if delay := s.limiter.ReserveN(time.Now(), min(size, bulkBurst)).Delay(); delay > 0 {
			select {
			case <-time.After(delay):
			case <-gone:
				return
			}
		}
	}
}

// Conn paces a connection both ways.
func (s Share) Conn(conn net.Conn) net.Conn { return sharedConn{conn, s} }

// Writer paces a writer.
func (s Share) Writer(to io.Writer) io.Writer { return sharedWriter{to, s} }

// Reader paces a reader.
func (s Share) Reader(from io.Reader) io.Reader { return sharedReader{from, s} }

type sharedWriter struct {
	to    io.Writer
	share Share
}

func (w sharedWriter) Write(p []byte) (int, error) {
	w.share.throttle(len(p))
	return w.to.Write(p)
}

type sharedReader struct {
	from  io.Reader
	share Share
}

func (r sharedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.share.throttle(n)
	return n, err
}

type sharedConn struct {
	net.Conn
	share Share
}

func (c sharedConn) Read(p []byte) (int, error)  { return sharedReader{c.Conn, c.share}.Read(p) }
func (c sharedConn) Write(p []byte) (int, error) { return sharedWriter{c.Conn, c.share}.Write(p) }
