//go:build e2e

package rig

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A Wifi carries connections to a hub. When it drops, those that are open fall silent, and neither end is told. Once it is back, using one closes it.
type Wifi struct {
	URL string

	down  atomic.Bool
	drops atomic.Int64
}

// Wifi returns another way to the hub, until the test ends.
func (h *Hub) Wifi() *Wifi {
	listener, err := net.Listen("tcp", FreeAddress(h.t))
	if err != nil {
		h.t.Fatal(err)
	}
	w := &Wifi{URL: "http://" + listener.Addr().String()}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			w.carry(h.t, conn, strings.TrimPrefix(h.URL, "http://"))
		}
	})
	h.t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return w
}

func (w *Wifi) carry(t testing.TB, browser net.Conn, address string) {
	t.Cleanup(func() { _ = browser.Close() })
	hub, err := net.Dial("tcp", address)
	if err != nil || w.down.Load() {
		_ = browser.Close()
		return
	}
	t.Cleanup(func() { _ = hub.Close() })
	drops := w.drops.Load()
	pass := func(to, from net.Conn) {
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if stale := w.drops.Load() != drops; stale && err == nil && w.down.Load() {
				continue
			} else if stale {
				_ = from.Close()
				return
			} else if _, _ = to.Write(buffer[:n]); err != nil {
				_ = to.Close()
				return
			}
		}
	}
	go pass(hub, browser)
	go pass(browser, hub)
}

// Drop loses the network until Return.
func (w *Wifi) Drop() {
	w.down.Store(true)
	w.drops.Add(1)
}

// Return lets new connections through.
func (w *Wifi) Return() { w.down.Store(false) }
