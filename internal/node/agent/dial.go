package agent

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
	if target.cutOff != nil {
		return target.cutOff
	}
	if err := target.tenant.awaitBinding(r.Context()); err != nil {
		return err
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	app, err := dialer.DialContext(r.Context(), "tcp", netip.AddrPortFrom(target.tenant.link.Address, uint16(port)).String())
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
	join(app, hub)
	return nil
}

// join copies both ways until both have ended.
func join(a, b net.Conn) {
	var toA sync.WaitGroup
	toA.Go(func() { splice(a, b) })
	splice(b, a)
	toA.Wait()
}

// splice copies one direction, and passes on a clean end as a half-close.
func splice(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil || err != nil {
		// Not Close, which would cut off an answer that is on its way back.
		_ = to.SetReadDeadline(time.Now().Add(drainTime))
	}
}
