package process

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/sandhub/sandhub/internal/inner"
)

const loopback = "127.0.0.1"

// Dial implements [sandbox.Runner]. Of the TCP ports only the app's can be
// reached, since any other would be the machine's and not the sandbox's.
func (r *Runner) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	b, err := r.running(id)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	if b.Headless || (port == inner.Port && port != b.SpecPort) {
		return atSocket(b.socketFor(port), func(short string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", short)
		})
	}
	if b.SpecPort == 0 || port != b.SpecPort {
		return nil, fmt.Errorf("sandbox %s has no app on port %d", id, port)
	}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(b.Port)))
}

func (b *box) socketFor(port int) string { return b.folder.path(socketStem + "-" + strconv.Itoa(port)) }

// freePort finds a port that is neither in use nor promised to a sandbox that
// has yet to listen.
func (r *Runner) freePort() (int, error) {
	for {
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
		if err != nil {
			return 0, fmt.Errorf("find a free port: %w", err)
		}
		// Each stays open to the end, so that the kernel offers another.
		defer listener.Close()
		if port := listener.Addr().(*net.TCPAddr).Port; !r.isPortAssigned(port) {
			return port, nil
		}
	}
}

func (r *Runner) isPortAssigned(port int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range r.boxes {
		if b.Port == port {
			return true
		}
	}
	return false
}
