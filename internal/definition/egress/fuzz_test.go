package egress

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func FuzzEgress(f *testing.F) {
	f.Add("full,10.1.0.0/16", "*.Example.org.:443,8.0.0.0/6", "a.example.org", uint16(443), uint32(0x0a010203))
	f.Add("none", "1.2.3.4,a.b", "a.b", uint16(80), uint32(0x01020304))
	f.Add("*.org,*.a.org:80", "*.a.org,full", "b.a.org.", uint16(80), uint32(0x08080808))
	f.Fuzz(func(t *testing.T, first, second, name string, port uint16, ip uint32) {
		a, _ := Parse(strings.Split(first, ","))
		b, _ := Parse(strings.Split(second, ","))
		both := Intersect(a, b)
		for _, p := range []Policy{a, both} {
			if again, problems := Parse(p.Rules()); problems != nil || !slices.Equal(again.Rules(), p.Rules()) {
				t.Errorf("%q became %q: %q", p.Rules(), again.Rules(), problems)
			}
		}
		addr := netip.AddrFrom4([4]byte{byte(ip >> 24), byte(ip >> 16), byte(ip >> 8), byte(ip)})
		if both.Allows(name, port, addr) && (!a.Allows(name, port, addr) || !b.Allows(name, port, addr)) {
			t.Errorf("%q, from %q and %q, allows %s:%d at %s", both.Rules(), a.Rules(), b.Rules(), name, port, addr)
		}
	})
}
