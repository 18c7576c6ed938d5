package auth

import (
	"net/http"
	"net/netip"
	"testing"
)

func TestTheLastForwardedHostCounts(t *testing.T) {
	var got string
	handler := BehindProxies([]netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = r.Host }))
	for want, cases := range map[string][][]string{
		"direct":  {nil, {""}},
		"proxied": {{"proxied"}, {"claimed, proxied"}, {"claimed", "proxied"}, {", proxied"}},
	} {
		for _, lines := range cases {
			handler.ServeHTTP(nil, &http.Request{RemoteAddr: "10.0.0.1:1", Host: "direct", Header: http.Header{"X-Forwarded-Host": lines}})
			if got != want {
				t.Errorf("%q gave %q, want %q", lines, got, want)
			}
		}
	}
}
