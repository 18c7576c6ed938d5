package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func policy(t rapid.TB, rules ...string) Policy {
	t.Helper()
	p, problems := Parse(rules)
	if problems != nil {
		t.Fatal(problems)
	}
	return p
}

func TestRefusals(t *testing.T) {
	for rules, want := range map[string]string{
		"none,full":              "contradicts",
		"*":                      `Write "full"`,
		"0.0.0.0/0":              `Write "full"`,
		"10.1.2.3/16":            `Write "10.1.0.0/16" or "10.1.2.3"`,
		"10.1.2.3:80":            `Write "10.1.2.3"`,
		"10.0.0.0/33":            "not a network",
		"fd00::/8":               "IPv6",
		"https://example.org/x/": `Write "example.org"`,
		"a.*.org":                "not a rule",
		"example.org:0":          "not a rule",
		"0x7f.1":                 "not a rule",
	} {
		if _, problems := Parse(strings.Split(rules, ",")); !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%s: got %q", rules, problems)
		}
	}
}

func TestWhatAListAllows(t *testing.T) {
	p := policy(t, " *.Example.org ", "git.test:443", "10.1.0.0/16")
	for _, c := range []struct {
		name string
		port uint16
		addr string
		want bool
	}{
		{"A.b.example.org.", 8080, "198.51.100.1", true},
		{"example.org", 80, "198.51.100.1", false},
		{"badexample.org", 80, "198.51.100.1", false},
		{"evil.test/.example.org", 80, "198.51.100.1", false},
		{"git.test", 443, "198.51.100.1", true},
		{"git.test", 22, "198.51.100.1", false},
		{"git.test", 443, "10.1.0.9", true},
		{"git.test", 443, "10.2.0.9", false},
		{"git.test", 443, "127.0.0.1", false},
		{"git.test", 443, "::ffff:169.254.169.254", false},
		{"git.test", 443, "::1", false},
	} {
		if got := p.Allows(c.name, c.port, netip.MustParseAddr(c.addr)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestIntersect(t *testing.T) {
	for _, c := range [][3]string{
		{"full", "example.org,10.0.0.0/8,8.0.0.0/6", "11.0.0.0/8,8.0.0.0/7,example.org"},
		{"*.org:443", "*.example.org,a.net", "*.example.org:443"},
		{"10.0.0.0/8", "10.1.0.0/16,full", "10.1.0.0/16"},
		{"none", "full", "none"},
	} {
		got := Intersect(policy(t, strings.Split(c[0], ",")...), policy(t, strings.Split(c[1], ",")...)).Rules()
		if strings.Join(got, ",") != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

var anyRules = rapid.SliceOfN(rapid.SampledFrom([]string{
	"full", "a.org", "a.org:1", "*.org", "*.org:2", "*.a.org", "b.a.org:1",
	"10.0.0.0/8", "10.1.0.0/16", "8.0.0.0/6", "9.0.0.1", "168.0.0.0/7",
}), 0, 4)

func TestAnIntersectionNeverWidens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := policy(t, anyRules.Draw(t, "a")...), policy(t, anyRules.Draw(t, "b")...)
		both := Intersect(a, b)
		for _, text := range []string{"10.1.0.1", "10.2.0.1", "9.0.0.1", "11.0.0.1", "169.254.169.254", "169.1.1.1", "198.51.100.1"} {
			addr := netip.MustParseAddr(text)
			if both.AllowsAddr(addr) != (a.AllowsAddr(addr) && b.AllowsAddr(addr)) {
				t.Fatalf("%v is wrong about %s", both.Rules(), addr)
			}
			for _, name := range []string{"a.org", "b.a.org", "c.org", "a.net"} {
				for port := range uint16(3) {
					if both.Allows(name, port+1, addr) && (!a.Allows(name, port+1, addr) || !b.Allows(name, port+1, addr)) {
						t.Fatalf("%v opens %s:%d at %s", both.Rules(), name, port+1, addr)
					}
				}
			}
		}
		if again := policy(t, both.Rules()...); !slices.Equal(again.Rules(), both.Rules()) {
			t.Fatalf("%v reads back as %v", both.Rules(), again.Rules())
		}
	})
}
