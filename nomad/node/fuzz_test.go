package node

import (
	"testing"

	"github.com/miekg/dns"

	"github.com/sandhub/sandhub/internal/egress"
)

// The DNS library reads the packet. What is ours is the match of its escaped names with the egress list.
func FuzzQuestion(f *testing.F) {
	for _, name := range []string{"a.Example.test.", "only.test.", `secret\.example.test.`, `a\000.example.test.`, "a.only.test."} {
		packet, err := (&dns.Msg{Question: []dns.Question{{Name: name, Qtype: dns.TypeA, Qclass: dns.ClassINET}}}).Pack()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(packet)
	}
	policy, _ := egress.Parse([]string{"*.example.test", "only.test"})
	f.Fuzz(func(t *testing.T, packet []byte) {
		var query dns.Msg
		if query.Unpack(packet) != nil || len(query.Question) != 1 {
			return
		}
		name := dns.CanonicalName(query.Question[0].Name)
		listed := name == "only.test." || (name != "example.test." && dns.IsSubDomain("example.test.", name))
		if (&tenant{policy: policy}).mayResolve(query.Question[0].Name) && !listed {
			t.Errorf("a question about %q would leave the node", name)
		}
	})
}
