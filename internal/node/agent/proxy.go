package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const proxyDialTimeout = 10 * time.Second

// A proxy lets sandboxes reach the hosts that their policies name.
type proxy struct {
	guard    *guard
	hubs     *hubs
	resolver *resolver
}

// A refusal says why a policy does not allow a destination.
type refusal string

func (r refusal) Error() string { return string(r) }

func (p *proxy) serve(t *tenant, w http.ResponseWriter, r *http.Request) {
	host := r.URL.Hostname()
	port, err := strconv.ParseUint(cmp.Or(r.URL.Port(), "80"), 10, 16)
	if err != nil || port == 0 || host == "" || len(host) > 254 || r.Method != http.MethodConnect && r.URL.Scheme != "http" {
		http.Error(w, "This is sandhub's egress proxy. Send CONNECT, or a request for a whole http:// URL.", http.StatusBadRequest)
		return
	}
	// Escaped, because it goes into a status line and the admin's pages.
	destination := net.JoinHostPort(url.PathEscape(host), strconv.Itoa(int(port)))
	far, err := p.dial(r.Context(), t, host, uint16(port))
	if why, ok := errors.AsType[refusal](err); ok {
		p.hubs.refused(t, destination, string(why))
		forbid(w, destination, why)
		return
	}
	if err != nil {
		http.Error(w, fmt.Sprintf("sandhub cannot reach %s: %v.", destination, err), http.StatusBadGateway)
		return
	}
	defer far.Close()
	defer context.AfterFunc(t.life, func() { _ = far.Close() })()
	if r.Method == http.MethodConnect {
		tunnel(w, far)
	} else {
		relay(w, r, far)
	}
}

// dial resolves once, and connects to the very address that it has checked.
func (p *proxy) dial(ctx context.Context, t *tenant, host string, port uint16) (conn net.Conn, err error) {
	if err := t.errands.Wait(ctx); err != nil {
		return nil, err
	}
	literal, notAddress := netip.ParseAddr(host)
	addresses, listed := []netip.Addr{literal.Unmap()}, t.policy.Lists(host, port)
	why := refusal("it is not in this sandbox's egress list")
	if notAddress != nil {
		if !listed && !t.policy.Direct() {
			return nil, why
		}
		// An unlisted name is resolved only in case it lies in a listed network.
		if addresses, err = p.resolver.addresses(ctx, host); err != nil && (listed || t.policy.Internet) {
			return nil, err
		}
	}
	if listed {
		why = "its address is private and in no listed network, or is closed to all sandboxes"
	}
	addresses = slices.DeleteFunc(addresses, func(a netip.Addr) bool { return !t.policy.Allows(host, port, a) || p.guard.forbids(a) })
	err = why
	for _, address := range addresses {
		dialer := net.Dialer{Timeout: proxyDialTimeout}
		if conn, err = dialer.DialContext(ctx, "tcp4", netip.AddrPortFrom(address, port).String()); err == nil {
			break
		}
	}
	return conn, err
}

// forbid writes the status line itself, which is all that most programs show of a failed CONNECT.
func forbid(w http.ResponseWriter, destination string, why refusal) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	body := fmt.Sprintf("sandhub refused the connection to %s: %s. An admin can change the profile's egress.\n", destination, why)
	_ = conn.SetDeadline(time.Now().Add(drainTime))
	_ = (&http.Response{
		StatusCode: http.StatusForbidden, Status: "403 Egress to " + destination + " is not allowed", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{"Content-Type": {"text/plain"}}, Close: true,
		Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
	}).Write(conn)
	// Closing with a request unread would reset the connection, and lose the answer.
	_ = conn.(*tenantConn).CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}

func tunnel(w http.ResponseWriter, far net.Conn) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	if _, err := io.CopyN(far, buffered, int64(buffered.Reader.Buffered())); err == nil {
		join(conn.(*tenantConn).TCPConn, far) // unwrapped, so that the kernel does the copying
	}
}

func relay(w http.ResponseWriter, r *http.Request, far net.Conn) {
	(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
		Transport: &http.Transport{
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return far, nil },
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
		},
		ErrorLog: silent,
	}).ServeHTTP(w, r)
}
