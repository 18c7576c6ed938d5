package auth

import (
	"net/http"
	"net/netip"
	"testing"
	"time"
	"unicode/utf8"
)

func FuzzSealedValue(f *testing.F) {
	key := Signer("key")
	f.Add("a; b=\"c\"", "", uint(3), byte(1))
	f.Add("", key.Sign("other", "e30"), uint(40), byte(0x20))
	f.Fuzz(func(t *testing.T, value, forged string, at uint, flip byte) {
		token := Seal(key, "seat", time.Hour, value)
		cookies, err := http.ParseCookie((&http.Cookie{Name: "a", Value: token}).String())
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := Unseal[string](key, "seat", cookies[0].Value); !ok || (got != value && utf8.ValidString(value)) {
			t.Errorf("%q came back as %q", value, got)
		}
		damaged := []byte(token)
		damaged[at%uint(len(damaged))] ^= flip
		for _, other := range []string{forged, string(damaged), token + forged, forged + token, Seal(key, "pass", time.Hour, value)} {
			if _, ok := Unseal[string](key, "seat", other); ok && other != token {
				t.Errorf("%q passed for %q", other, token)
			}
		}
	})
}

func FuzzForwardedFor(f *testing.F) {
	for _, seed := range []string{"", "10.0.0.2", "198.51.100.1, ::ffff:10.0.0.3", "nonsense,,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, claimed string) {
		const client = "192.0.2.1"
		handler := BehindProxies([]netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if got := ClientAddr(r); got.String() != client {
				t.Errorf("a client who claims %q counts as %v", claimed, got)
			}
		}))
		handler.ServeHTTP(nil, &http.Request{RemoteAddr: client + ":1", Header: http.Header{"X-Forwarded-For": {claimed}}})
		handler.ServeHTTP(nil, &http.Request{RemoteAddr: "10.0.0.1:1", Header: http.Header{"X-Forwarded-For": {claimed + ", " + client}}})
		handler.ServeHTTP(nil, &http.Request{RemoteAddr: "10.0.0.1:1", Header: http.Header{"X-Forwarded-For": {claimed, client, "10.0.0.2"}}})
	})
}
