package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/sandhub/sandhub/internal/node/firewall"
)

// services are the sockets on the gateway address: all of the node that a sandbox can reach.
type services struct {
	gateway, proxy, dnsStreams *net.TCPListener
	dnsPackets                 net.PacketConn
}

func listenForSandboxes(ctx context.Context, gateway netip.Addr) (*services, error) {
	config := net.ListenConfig{Control: bindFreely}
	var errs []error
	listen := func(port uint16) *net.TCPListener {
		listener, err := config.Listen(ctx, "tcp4", netip.AddrPortFrom(gateway, port).String())
		errs = append(errs, err)
		tcp, _ := listener.(*net.TCPListener)
		return tcp
	}
	s := &services{gateway: listen(firewall.GatewayPort), proxy: listen(firewall.ProxyPort), dnsStreams: listen(firewall.DNSPort)}
	var err error
	s.dnsPackets, err = config.ListenPacket(ctx, "udp4", netip.AddrPortFrom(gateway, firewall.DNSPort).String())
	if err := errors.Join(append(errs, err)...); err != nil {
		s.close()
		return nil, fmt.Errorf("listening for sandboxes, which needs root, and ports %d to %d free: %w", firewall.GatewayPort, firewall.DNSPort, err)
	}
	return s, nil
}

func (s *services) close() {
	for _, listener := range []*net.TCPListener{s.gateway, s.proxy, s.dnsStreams} {
		if listener != nil {
			_ = listener.Close()
		}
	}
	if s.dnsPackets != nil {
		_ = s.dnsPackets.Close()
	}
}

// serve returns the first failure, which close causes too.
func (s *services) serve(guard *guard, hubs *hubs, resolver *resolver) error {
	failed := make(chan error, 4)
	proxy := &proxy{guard: guard, hubs: hubs, resolver: resolver}
	go func() {
		failed <- serveTenants(door{s.gateway, guard, func(t *tenant) slots { return t.calling }}, hubs.forward)
	}()
	go func() {
		failed <- serveTenants(door{s.proxy, guard, func(t *tenant) slots { return t.proxying }}, proxy.serve)
	}()
	go func() {
		streams := door{s.dnsStreams, guard, func(t *tenant) slots { return t.resolving }}
		failed <- (&dns.Server{Listener: streams, Handler: resolver}).ActivateAndServe()
	}()
	go func() { failed <- (&dns.Server{PacketConn: s.dnsPackets, Handler: resolver}).ActivateAndServe() }()
	return <-failed
}

type tenantKey struct{}

func serveTenants(d door, serve func(*tenant, http.ResponseWriter, *http.Request)) error {
	server := http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serve(r.Context().Value(tenantKey{}).(*tenant), w, r)
		}),
		ConnContext: func(_ context.Context, conn net.Conn) context.Context {
			t := conn.(*tenantConn).tenant
			return context.WithValue(t.life, tenantKey{}, t)
		},
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 30 * time.Second, MaxHeaderBytes: 16 << 10,
		ErrorLog: silent,
	}
	return server.Serve(d)
}

// silent keeps sandboxes from filling the agent's log with their broken requests.
var silent = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

// A door lets in the connections of sandboxes that have a slot free.
type door struct {
	*net.TCPListener
	guard *guard
	slots func(*tenant) slots
}

func (d door) Accept() (net.Conn, error) {
	for {
		conn, err := d.AcceptTCP()
		if err != nil {
			return nil, err
		}
		t := d.guard.caller(addrPort(conn.RemoteAddr()))
		if t == nil || !d.slots(t).take() {
			_ = conn.Close()
			continue
		}
		stop := context.AfterFunc(t.life, func() { _ = conn.Close() })
		return &tenantConn{conn, t, sync.OnceFunc(func() { stop(); d.slots(t).release() })}, nil
	}
}

// A tenantConn keeps its owner, and ends with it, whoever gets the address next.
type tenantConn struct {
	*net.TCPConn
	tenant  *tenant
	release func()
}

func (c *tenantConn) Close() error {
	c.release()
	return c.TCPConn.Close()
}

func addrPort(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String())
	return parsed
}
