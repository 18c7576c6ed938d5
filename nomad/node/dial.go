package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

const (
	dialTimeout = 3 * time.Second
	drainTime   = time.Second // for bytes that are under way when their sender ends
)

func (s *server) dial(w http.ResponseWriter, r *http.Request) error {
	port, err := strconv.ParseUint(r.PathValue("port"), 10, 16)
	if err != nil {
		return fmt.Errorf("%q is not a port", r.PathValue("port"))
	}
	target, err := s.containers.running(r.PathValue("alloc"))
	if err != nil {
		return err
	}
	if !s.subnet.Contains(target.address) {
		return fmt.Errorf("the sandbox has no address in %s", s.subnet)
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	app, err := dialer.DialContext(r.Context(), "tcp", netip.AddrPortFrom(target.address, uint16(port)).String())
	if err != nil {
		return err
	}
	defer app.Close()
	hub, err := upgrade(w, r)
	if err != nil {
		return err
	}
	defer hub.Close()

	// A VM that is killed closes nothing.
	defer context.AfterFunc(target.life, func() { _ = app.SetDeadline(time.Now().Add(drainTime)) })()
	var toApp sync.WaitGroup
	toApp.Go(func() { splice(app, hub) })
	splice(hub, app)
	toApp.Wait()
	return nil
}

// splice copies one direction, and passes on a clean end as a half-close.
func splice(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil || err != nil {
		// Not Close, which would cut off an answer that is on its way back.
		_ = to.SetReadDeadline(time.Now().Add(drainTime))
	}
}
