package inner

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A frame is a byte for its kind, four for its length, and that many more.
const (
	headerSize = 5
	jsonKind   = 'j'
	dataKind   = 'd'

	// MaxData bounds a frame of data.
	MaxData = 64 << 10

	// MaxMessage bounds a frame of JSON, unless its reader allows for a listing.
	MaxMessage = 32 << 10
	MaxListing = 1 << 20
)

// ErrGarbled is wrapped by errors about a peer that does not keep to the protocol.
var ErrGarbled = errors.New("the inner agent's protocol was not kept to")

// Frames reads and writes them on a connection. Writes may be concurrent. It never reads ahead.
type Frames struct {
	Conn io.ReadWriter
	Pace func() // if set, is called for each frame that is read

	header [headerSize]byte
	in     []byte

	writing sync.Mutex
	out     []byte
}

// Send writes a value as JSON.
func (f *Frames) Send(message any) error {
	encoded, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return f.write(jsonKind, encoded)
}

// SendData writes one frame, which must not exceed MaxData.
func (f *Frames) SendData(parts ...[]byte) error { return f.write(dataKind, parts...) }

func (f *Frames) write(kind byte, parts ...[]byte) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.out = append(f.out[:0], kind, 0, 0, 0, 0)
	for _, part := range parts {
		f.out = append(f.out, part...)
	}
	binary.BigEndian.PutUint32(f.out[1:], uint32(len(f.out)-headerSize))
	_, err := f.Conn.Write(f.out)
	return err
}

// Write sends p as frames of data.
func (f *Frames) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, MaxData) {
		if err := f.SendData(part); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Next returns a frame's data, which is good until the next call, or else decodes it into message and returns nil.
func (f *Frames) Next(message any, most int) (data []byte, err error) {
	if _, err := io.ReadFull(f.Conn, f.header[:]); err != nil {
		return nil, unexpected(err)
	}
	if f.Pace != nil {
		f.Pace()
	}
	kind, size := f.header[0], int64(binary.BigEndian.Uint32(f.header[1:]))
	if kind == dataKind {
		most = MaxData
	}
	if (kind != dataKind && kind != jsonKind) || size == 0 || size > int64(most) {
		return nil, fmt.Errorf("%w: a frame of kind %q and %d bytes", ErrGarbled, kind, size)
	}
	f.in = slices.Grow(f.in[:0], int(size))[:size]
	if _, err := io.ReadFull(f.Conn, f.in); err != nil {
		return nil, unexpected(err)
	}
	if kind == dataKind {
		return f.in, nil
	}
	// An element of two bytes would otherwise become a struct of a hundred.
	if separators(f.in) > most/bytesPerValue {
		return nil, fmt.Errorf("%w: too many values", ErrGarbled)
	}
	if err := json.Unmarshal(f.in, message); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrGarbled, err)
	}
	return nil, nil
}

const bytesPerValue = 64

// separators counts the commas of a JSON text, but for those in strings.
func separators(text []byte) (count int) {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			count++
		}
	}
	return count
}

// Receive decodes the next frame, which must be JSON.
func (f *Frames) Receive(message any, most int) error {
	data, err := f.Next(message, most)
	if data != nil {
		return fmt.Errorf("%w: data came too soon", ErrGarbled)
	}
	return err
}

// Every exchange ends with a frame that says so.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// A Stream reads frames of data up to a Reply, so that it gives io.EOF only if nothing is missing.
type Stream struct {
	Frames *Frames
	End    Reply // once it has given io.EOF

	unread []byte
	err    error
}

func (s *Stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && s.err == nil {
		if s.unread, s.err = s.Frames.Next(&s.End, MaxMessage); s.unread == nil && s.err == nil {
			if s.err = s.End.failure(); s.err == nil {
				s.err = io.EOF
			}
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, s.err
}

func (r *Reply) failure() error {
	const longest = 500
	if r.Error == nil {
		return nil
	}
	return &Error{Kind: r.Error.Kind, Text: Printable(r.Error.Text, longest)}
}
