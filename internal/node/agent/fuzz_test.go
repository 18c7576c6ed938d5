package agent

import (
	"testing"

	"github.com/miekg/dns"

	"github.com/sandhub/sandhub/internal/definition/egress"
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

// All three come from an image.
func FuzzAccount(f *testing.F) {
	f.Add("ada:staff", "root:x:0:0::/:\nada:x:1234:99::/:\n", "staff:x:50:\n")
	f.Add("toor", "toor:x:00:0\n", "")
	f.Add("ada", "ada:x:4294967296:0\nada:x:7:-1", "")
	f.Fuzz(func(t *testing.T, spec, passwd, groups string) {
		user, err := resolveAccount(spec, passwd, groups)
		if err != nil {
			return
		}
		// Docker gets the numbers, and cuts them to 32 bits.
		if again, err := resolveAccount(user.String(), passwd, groups); uint32(user.uid) == 0 || again != user {
			t.Errorf("USER %q is %v, which is %v (%v)", spec, user, again, err)
		}
	})
}
