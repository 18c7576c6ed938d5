package auth

import (
	"cmp"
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

// NetworkOf returns the addresses that are one client's: anybody with IPv6 has a whole /64.
func NetworkOf(addr netip.Addr) netip.Prefix {
	network, _ := addr.Prefix(min(addr.BitLen(), 64))
	return network
}

// ClientBehind returns where a request came from, by the word of trusted proxies, and whether it came through one.
func ClientBehind(trusted []netip.Prefix, r *http.Request) (client netip.Addr, proxied bool) {
	isProxy := func(addr netip.Addr) bool {
		return slices.ContainsFunc(trusted, func(network netip.Prefix) bool { return network.Contains(addr) })
	}
	if client = ClientAddr(r); !isProxy(client) {
		return client, false
	}
	// Each proxy appends, so all left of the first stranger is the client's own claim.
	for _, hop := range slices.Backward(items(r.Header["X-Forwarded-For"])) {
		addr, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !isProxy(client) {
			break
		}
		client = addr.Unmap()
	}
	return client, true
}

// BehindProxies takes the client's address and the host from the forwarded
// headers of requests that come from a trusted proxy.
func BehindProxies(trusted []netip.Prefix, next http.Handler) http.Handler {
	if len(trusted) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, proxied := ClientBehind(trusted, r)
		if !proxied {
			next.ServeHTTP(w, r)
			return
		}
		forwarded := *r
		forwarded.RemoteAddr = netip.AddrPortFrom(client, 0).String()
		hosts := items(r.Header["X-Forwarded-Host"])
		forwarded.Host = cmp.Or(strings.TrimSpace(hosts[len(hosts)-1]), r.Host)
		next.ServeHTTP(w, &forwarded)
	})
}

// items is never empty. A proxy may append to a header's line, or add another line.
func items(lines []string) []string { return strings.Split(strings.Join(lines, ","), ",") }
