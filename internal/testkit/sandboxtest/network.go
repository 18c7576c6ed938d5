package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Outside has servers that answer HTTP with 200. For a runner that lacks
// EgressRules, it is enough that Public accepts connections.
type Outside struct {
	Public                netip.AddrPort
	Private, OtherPrivate netip.AddrPort
	Name, OtherName       string // both of Public
}

// A network has a sandbox in each egress mode. They have outlived the hub that
// started them, since what they were told then must still hold.
type network struct {
	hub
	Outside
	gateway *Gateway
	ids     map[string]string // by mode
}

// The modes.
const (
	none, full, hosts, networks = "none", "full", "a list of hosts", "a list of networks"
	headlessNone, headlessFull  = "headless, none", "headless, full"
)

func testNetwork(t *testing.T, target Target) {
	n := network{Outside: target.Outside(t), ids: map[string]string{}}
	modes := map[string]string{none: "none", full: "full", headlessNone: "none", headlessFull: "full"}
	if target.has(EgressRules) {
		modes[hosts], modes[networks] = n.Name, n.Private.Addr().String()
	}
	var specs []sandbox.Spec
	for mode, rule := range modes {
		spec := target.spec()
		spec.Headless = mode == headlessNone || mode == headlessFull
		var problems []string
		if spec.Egress, problems = egress.Parse([]string{rule}); problems != nil {
			t.Fatal(problems)
		}
		specs, n.ids[mode] = append(specs, spec), spec.ID
	}
	n.hub = restarted(t, target, newID(), specs...)
	n.gateway = n.serveGateway(t, "present")

	t.Run("gateway", n.testGateway)
	t.Run("headless egress", n.testHeadlessEgress)
	t.Run("addresses", n.testAddresses)
	t.Run("names", n.testNames)
}

// wantReach gives those that should accept all the time that they need.
func (n network) wantReach(t *testing.T, mode string, all []netip.AddrPort, open ...netip.AddrPort) {
	t.Helper()
	closed := n.target.guest("connect", (Patience / 60).String())
	for _, address := range all {
		if !slices.Contains(open, address) {
			closed = append(closed, address.String())
		} else if got := n.exec(t, n.ids[mode], nil, n.target.guest("connect", (Patience/2).String(), address.String())...); got.stdout != address.String()+"\n" {
			t.Errorf("%s does not reach %s: %+v", mode, address, got)
		}
	}
	if got := n.exec(t, n.ids[mode], nil, closed...); got != (result{}) {
		t.Errorf("%s should reach only %s: %+v", mode, open, got)
	}
}

func (n network) testHeadlessEgress(t *testing.T) {
	n.target.need(t, OfflineHeadless)
	all := []netip.AddrPort{n.Public}
	n.wantReach(t, headlessFull, all, n.Public)
	n.wantReach(t, headlessNone, all)
}

func (n network) testAddresses(t *testing.T) {
	n.target.need(t, EgressRules)
	all := []netip.AddrPort{n.Public, n.Private, n.OtherPrivate}
	n.wantReach(t, full, all, n.Public)
	n.wantReach(t, networks, all, n.Private)
	n.wantReach(t, hosts, all)
	n.wantReach(t, none, all)
}

func (n network) testNames(t *testing.T) {
	n.target.need(t, EgressRules)
	listed, unlisted := fmt.Sprint(n.Name, ":", n.Public.Port()), fmt.Sprint(n.OtherName, ":", n.Public.Port())
	for _, test := range []struct{ mode, destination, status string }{
		{full, unlisted, "200"},
		{hosts, listed, "200"},
		{hosts, unlisted, "403"},
		{none, listed, ""},
	} {
		if got := n.exec(t, n.ids[test.mode], nil, n.target.guest("get", "http://"+test.destination)...); got.stdout != test.status {
			t.Errorf("%s, %s: got %+v, want the status %q", test.mode, test.destination, got, test.status)
		}
	}
	eventually(t, func(context.Context) error {
		if !n.gateway.Heard(n.ids[hosts], unlisted) {
			return errors.New("the gateway has not heard of the refusal")
		}
		return nil
	})
	for _, mode := range []string{none, full} {
		if got := n.sh(t, n.ids[mode], `echo "$HTTP_PROXY$https_proxy"`); strings.TrimSpace(got.stdout) != "" {
			t.Errorf("%s has a proxy: %+v", mode, got)
		}
	}
}
