package nodeapi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// connectTimeout is all that a black-holed node costs a caller.
const connectTimeout = 5 * time.Second

// ErrOtherRelease is wrapped by the error of a call that an agent does not know.
var ErrOtherRelease = errors.New("run the same release of sandhub on the hub and the node")

// A Client reaches the agent of one node. Each call has a connection of its own.
type Client struct {
	NodeID string
	Socket string

	// Address, if set, is used in place of Socket.
	Address string
	TLS     *tls.Config

	// Barred, if set, is the error of every call, and nothing is dialled.
	Barred *sandbox.Failure
}

// PrepareImage makes an image ready. The error is a *sandbox.Failure if it never will be.
func (c Client) PrepareImage(ctx context.Context, req ImageRequest) (Image, error) {
	image, err := call[Image](ctx, c, "/v1/images", req)
	if err == nil && !image.RunsAs(req.User) {
		return Image{}, sandbox.Fail(sandbox.StartFailed, "The node's agent is too old for a profile's user. Upgrade it.")
	}
	return image, err
}

// Stats measures a running sandbox.
func (c Client) Stats(ctx context.Context, alloc string) (sandbox.Stats, error) {
	return call[sandbox.Stats](ctx, c, allocPath(alloc, "stats"), struct{}{})
}

// Output returns the end of what a sandbox wrote, as LastOutput does if it has ended.
func (c Client) Output(ctx context.Context, alloc string) ([]byte, error) {
	output, err := call[[]byte](ctx, c, allocPath(alloc, "output"), struct{}{})
	if errors.Is(err, sandbox.ErrNotRunning) {
		return c.LastOutput(ctx, alloc)
	}
	return output, err
}

// LastOutput returns the end of what a sandbox wrote, if it ended a short while ago.
// The error is a *sandbox.Failure if the end was not its own doing.
func (c Client) LastOutput(ctx context.Context, alloc string) ([]byte, error) {
	return call[[]byte](ctx, c, allocPath(alloc, "last-output"), struct{}{})
}

// Remove kills a sandbox and deletes its files, or does so as soon as it appears.
func (c Client) Remove(ctx context.Context, alloc string) error {
	_, err := call[struct{}](ctx, c, allocPath(alloc, "remove"), struct{}{})
	return err
}

// Health fails if the node could take no sandbox.
func (c Client) Health(ctx context.Context, images []string) (sandbox.NodeHealth, error) {
	return call[sandbox.NodeHealth](ctx, c, "/v1/health", HealthRequest{Images: images})
}

// Survey describes the node, and sets up the doctor's listeners.
func (c Client) Survey(ctx context.Context, alloc string) (sandbox.Survey, error) {
	return call[sandbox.Survey](ctx, c, "/v1/survey", SurveyRequest{Alloc: alloc})
}

// agentRestart is how long a connection waits for an agent that is not listening.
const agentRestart = 5 * time.Second

// Dial connects to a port of a sandbox.
func (c Client) Dial(ctx context.Context, alloc string, port int) (net.Conn, error) {
	for end := time.Now().Add(agentRestart); ; time.Sleep(50 * time.Millisecond) {
		conn, err := upgrade(ctx, c, allocPath(alloc, "dial/"+strconv.Itoa(port)), struct{}{})
		if err == nil {
			return conn, nil
		}
		agentIsAway := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT) // an app's refusal comes as text
		if !agentIsAway || time.Now().After(end) {
			return nil, err
		}
	}
}

func allocPath(alloc, verb string) string { return "/v1/allocs/" + alloc + "/" + verb }

func call[Out, In any](ctx context.Context, c Client, path string, in In) (out Out, err error) {
	conn, err := exchange(ctx, c, path, in, func(resp *http.Response) error {
		return json.NewDecoder(resp.Body).Decode(&out)
	})
	if err != nil {
		return out, err
	}
	return out, conn.Close()
}

func upgrade[In any](ctx context.Context, c Client, path string, in In) (*stream, error) {
	return exchange(ctx, c, path, in, nil)
}

// exchange sends one request, and hands the answer to read. With no read, it asks for an upgrade.
func exchange[In any](ctx context.Context, c Client, path string, in In, read func(*http.Response) error) (*stream, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	return send(ctx, c, path, bytes.NewReader(body), read)
}

func send(ctx context.Context, c Client, path string, body io.Reader, read func(*http.Response) error) (*stream, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://node"+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set(NodeHeader, c.NodeID)
	if read == nil {
		req.Header.Set("Connection", "Upgrade")
		req.Header.Set("Upgrade", Protocol)
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = conn.roundTrip(req, read)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c Client) connect(ctx context.Context) (*stream, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	return &stream{Conn: conn, buffered: bufio.NewReaderSize(conn, 512)}, nil
}

func (c Client) dial(ctx context.Context) (conn net.Conn, err error) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	switch {
	case c.Barred != nil:
		err = new(*c.Barred) // callers add to a failure
	case c.Address == "":
		if conn, err = dialer.DialContext(ctx, "unix", c.Socket); err != nil {
			err = fmt.Errorf("the node agent cannot be reached (check that `sandhub-node` runs, and that the hub is in its socket_group; on another machine, it needs listen and tls): %w", err)
		}
	case c.TLS == nil:
		err = fmt.Errorf(`the node agent listens on %s, and the hub has no certificate: add a tls block to runner "nomad"`, c.Address)
	default:
		if conn, err = (&tls.Dialer{NetDialer: dialer, Config: c.TLS}).DialContext(ctx, "tcp", c.Address); err != nil {
			err = fmt.Errorf("the node agent at %s cannot be reached (check that `sandhub node` runs there, and both tls blocks): %w", c.Address, err)
		}
	}
	return conn, err
}

// A stream is a connection whose first bytes may have been read along with a response.
type stream struct {
	net.Conn
	buffered *bufio.Reader
}

func (s *stream) Read(p []byte) (int, error) { return s.buffered.Read(p) }

// CloseWrite ends the sending half, as on a TCP connection.
func (s *stream) CloseWrite() error {
	if conn, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (s *stream) roundTrip(req *http.Request, read func(*http.Response) error) error {
	if err := req.Write(s); err != nil {
		return fmt.Errorf("writing to the node agent: %w", err)
	}
	resp, err := http.ReadResponse(s.buffered, req)
	if err != nil {
		return fmt.Errorf("reading from the node agent: %w", err)
	}
	defer resp.Body.Close()
	switch {
	case read == nil && resp.StatusCode == http.StatusSwitchingProtocols:
		return nil
	case read != nil && resp.StatusCode == http.StatusOK:
		return read(resp)
	}
	var refusal Refusal
	switch {
	case json.NewDecoder(resp.Body).Decode(&refusal) != nil:
		return fmt.Errorf("the node agent answered %q: %w", resp.Status, ErrOtherRelease)
	case refusal.NotRunning:
		return sandbox.ErrNotRunning
	case refusal.NoDocker:
		return NoDockerError(refusal.Message)
	case refusal.Cause != "":
		return &sandbox.Failure{Cause: refusal.Cause, Detail: refusal.Message}
	default:
		return errors.New(refusal.Message)
	}
}
