package proxy

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
)

const (
	// mostPreviews bounds the pools of one sandbox, whose owner could ask for every port.
	mostPreviews    = 16
	mostIdlePreview = 8
)

type previews struct {
	mu   sync.Mutex
	kept []*preview // least recently used first
}

type preview struct {
	to       Target
	upstream *httputil.ReverseProxy
	close    context.CancelFunc
	requests int // under way
}

// ServePort passes a request under to.Prefix to a port, through the inner agent.
func (p *Proxy) ServePort(w http.ResponseWriter, r *http.Request, to Target) {
	s := to.Sandbox
	known, ok := p.previews.LoadOrStore(s, &previews{})
	if !ok {
		context.AfterFunc(s.Context(), func() { p.previews.Delete(s) })
	}
	all := known.(*previews)
	one := all.enter(to, func() *preview {
		life, cancel := context.WithCancel(s.Context())
		client := s.Inner()
		dial := func(ctx context.Context) (net.Conn, error) { return client.Relay(ctx, to.Port) }
		return &preview{to: to, upstream: p.newUpstream(life, to, dial, mostIdlePreview), close: cancel}
	})
	if one == nil {
		http.Error(w, "Too many ports are in use at once. Close some tabs, and try again.", http.StatusTooManyRequests)
		return
	}
	defer all.leave(one)
	forward(w, r, s, one.upstream)
}

// enter returns nil if there is no room.
func (all *previews) enter(to Target, create func() *preview) (one *preview) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if i := slices.IndexFunc(all.kept, func(other *preview) bool { return other.to == to }); i >= 0 {
		one = all.kept[i]
		all.kept = slices.Delete(all.kept, i, i+1)
	} else if len(all.kept) == mostPreviews {
		unused := slices.IndexFunc(all.kept, func(other *preview) bool { return other.requests == 0 })
		if unused < 0 {
			return nil
		}
		all.kept[unused].close()
		all.kept = slices.Delete(all.kept, unused, unused+1)
	}
	if one == nil {
		one = create()
	}
	one.requests++
	all.kept = append(all.kept, one)
	return one
}

func (all *previews) leave(one *preview) {
	all.mu.Lock()
	defer all.mu.Unlock()
	one.requests--
}
