package kernel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
)

const (
	// MaxMessage leaves room under the 10 MiB that Jupyter's server takes from a gateway.
	MaxMessage = 8 << 20

	maxFrames    = 1024    // in a message
	maxAnnounced = 4 << 30 // more than a kernel could mean to send
	greetingSize = 64
)

// ZMTP's flags.
const (
	moreFrames = 1
	longSize   = 2
)

// ErrHostile is wrapped if a kernel sends what no sound one would.
var ErrHostile = errors.New("the kernel broke its protocol")

// boundedConn stands between a kernel and the ZeroMQ library, which allocates
// whatever size a frame announces. It passes on a frame that would make its
// message too large as an empty one.
type boundedConn struct {
	net.Conn
	in *bufio.Reader

	header  []byte // yet to be passed on
	left    uint64 // of the greeting or the frame
	size    uint64 // of the message so far
	frames  int
	dropped uint64 // since the reader last reset it
	scratch [9]byte
}

func newBoundedConn(conn net.Conn) *boundedConn {
	return &boundedConn{Conn: conn, in: bufio.NewReader(conn), left: greetingSize}
}

func (c *boundedConn) Read(p []byte) (int, error) {
	if len(c.header) == 0 && c.left == 0 {
		if err := c.nextFrame(); err != nil {
			return 0, err
		}
	}
	if len(c.header) > 0 {
		n := copy(p, c.header)
		c.header = c.header[n:]
		return n, nil
	}
	n, err := c.in.Read(p[:min(uint64(len(p)), c.left)])
	c.left -= uint64(n)
	return n, err
}

func (c *boundedConn) nextFrame() error {
	header := c.scratch[:2]
	if _, err := io.ReadFull(c.in, header); err != nil {
		return err
	}
	flags, size := header[0], uint64(header[1])
	if flags&longSize != 0 {
		header = c.scratch[:]
		if _, err := io.ReadFull(c.in, header[2:]); err != nil {
			return err
		}
		size = binary.BigEndian.Uint64(header[1:])
	}
	if c.frames++; c.frames > maxFrames {
		return fmt.Errorf("%w: a message has more than %d frames", ErrHostile, maxFrames)
	} else if size > maxAnnounced {
		return fmt.Errorf("%w: it announced a frame of %d bytes", ErrHostile, size)
	}
	if c.size+size > MaxMessage {
		if _, err := io.CopyN(io.Discard, c.in, int64(size)); err != nil {
			return err
		}
		c.dropped += size
		header, size = append(header[:0], flags&^longSize, 0), 0
	}
	c.header, c.left = header, size
	if c.size += size; flags&moreFrames == 0 {
		c.size, c.frames = 0, 0
	}
	return nil
}
