package auth

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// ClientAddr returns where a request came from.
func ClientAddr(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	return address.Addr().Unmap()
}

// BehindProxies takes the client's address and the host from the forwarded
// headers of requests that come from a trusted proxy. Nothing else reads them.
func BehindProxies(trusted []netip.Prefix, next http.Handler) http.Handler {
	if len(trusted) == 0 {
		return next
	}
	isProxy := func(addr netip.Addr) bool {
		return slices.ContainsFunc(trusted, func(network netip.Prefix) bool { return network.Contains(addr) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client := ClientAddr(r)
		if !isProxy(client) {
			next.ServeHTTP(w, r)
			return
		}
		// Each proxy appends, so all left of the first stranger is the client's own claim.
		for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header["X-Forwarded-For"], ","), ",")) {
			addr, err := netip.ParseAddr(strings.TrimSpace(hop))
			if err != nil || !isProxy(client) {
				break
			}
			client = addr.Unmap()
		}
		forwarded := *r
		forwarded.RemoteAddr = netip.AddrPortFrom(client, 0).String()
		if hosts := strings.Split(r.Header.Get("X-Forwarded-Host"), ","); hosts[0] != "" {
			forwarded.Host = strings.TrimSpace(hosts[len(hosts)-1])
		}
		next.ServeHTTP(w, &forwarded)
	})
}
