package firewall

import (
	"bytes"
	"flag"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/definition/egress"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// passes follows a TCP packet of an open connection through the chains, as the kernel would.
func passes(chains []chain, own, name string, to netip.Addr) bool {
	rules := chains[slices.IndexFunc(chains, func(c chain) bool { return c.Name == name })].rules
nextRule:
	for _, r := range rules {
		var value []byte
		for _, e := range r {
			switch e := e.(type) {
			case *expr.Meta:
				value = map[expr.MetaKey][]byte{expr.MetaKeyNFPROTO: {unix.NFPROTO_IPV4}, expr.MetaKeyL4PROTO: {unix.IPPROTO_TCP}}[e.Key]
			case *expr.Payload:
				value = map[uint32][]byte{16: to.AsSlice()}[e.Offset]
			case *expr.Ct:
				value = make([]byte, 4)
			case *expr.Bitwise:
				for i := range value {
					value[i] &= e.Mask[i]
				}
			case *expr.Cmp:
				if bytes.Equal(value, e.Data) != (e.Op == expr.CmpOpEq) {
					continue nextRule
				}
			case *expr.Lookup:
				return passes(chains, own, own, to)
			case *expr.Verdict:
				return e.Kind == expr.VerdictAccept || e.Kind == expr.VerdictGoto && passes(chains, own, e.Chain, to)
			case *expr.Reject:
				return false
			}
		}
	}
	return true
}

func TestRulesAgreeWithThePolicy(t *testing.T) {
	subnet := netip.MustParsePrefix("10.213.208.0/20")
	address := rapid.Custom(func(t *rapid.T) netip.Addr {
		octet := rapid.SampledFrom([]byte{0, 1, 10, 100, 127, 168, 169, 172, 192, 208, 213, 254})
		return netip.AddrFrom4([4]byte(rapid.SliceOfN(octet, 4, 4).Draw(t, "octets")))
	})
	networks := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) netip.Prefix {
		return netip.PrefixFrom(address.Draw(t, "start"), rapid.IntRange(1, 32).Draw(t, "bits")).Masked()
	}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		policy := egress.Policy{Internet: rapid.Bool().Draw(t, "internet"), Networks: networks.Draw(t, "networks")}
		closed := append(networks.Draw(t, "closed"), subnet)
		own := sandboxChain(subnet, Link{}, policy)
		chains := append(packetChains(subnet, closed), own)
		for _, to := range rapid.SliceOfN(address, 30, 30).Draw(t, "destinations") {
			want := policy.AllowsAddr(to) && !slices.ContainsFunc(closed, func(n netip.Prefix) bool { return n.Contains(to) })
			if got := passes(chains, own.Name, "outward", to); got != want {
				t.Fatalf("%s passes: %v", to, got)
			}
		}
	})
}
