package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	resolvConf      = "/etc/resolv.conf"
	upstreamTimeout = 2 * time.Second
	upstreamUDPSize = 1232
)

// A resolver answers sandboxes and the proxy, from the node's DNS servers.
type resolver struct {
	servers []string // if empty, those of resolvConf
	guard   *guard
	hubs    *hubs
	surveys *surveys
}

// mayResolve matters because a question is itself a way to send data out.
func (t *tenant) mayResolve(name string) bool { return t.policy.Direct() || t.policy.Lists(name, 0) }

func (r *resolver) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	t := r.guard.caller(addrPort(w.RemoteAddr()))
	if t == nil || len(query.Question) != 1 || !t.resolving.take() {
		return
	}
	defer t.resolving.release()
	answer := r.answer(t, query.Question[0])
	answer.SetRcode(query, answer.Rcode)
	answer.RecursionAvailable = true
	size := dns.MinMsgSize
	if edns := query.IsEdns0(); edns != nil {
		size = int(edns.UDPSize())
		answer.SetEdns0(upstreamUDPSize, false)
	}
	if w.RemoteAddr().Network() == "tcp" {
		size = dns.MaxMsgSize
	}
	answer.Truncate(size)
	_ = w.WriteMsg(answer)
}

func (r *resolver) answer(t *tenant, q dns.Question) *dns.Msg {
	switch {
	case !t.mayResolve(q.Name):
		if len(t.policy.Hosts) > 0 && q.Qtype == dns.TypeA {
			r.hubs.refused(t, strings.TrimSuffix(q.Name, "."), "its name is not in the egress list")
		}
		fallthrough
	case q.Qclass != dns.ClassINET || q.Qtype == dns.TypeAXFR || q.Qtype == dns.TypeIXFR:
		return &dns.Msg{MsgHdr: dns.MsgHdr{Rcode: dns.RcodeRefused}}
	case q.Qtype == dns.TypeAAAA: // sandboxes have no IPv6
		return &dns.Msg{}
	case t.errands.Wait(t.life) != nil:
		return &dns.Msg{MsgHdr: dns.MsgHdr{Rcode: dns.RcodeServerFailure}}
	}
	found, err := r.ask(t.life, q.Name, q.Qtype)
	if err != nil {
		return &dns.Msg{MsgHdr: dns.MsgHdr{Rcode: dns.RcodeServerFailure}}
	}
	return &dns.Msg{MsgHdr: dns.MsgHdr{Rcode: found.Rcode}, Answer: found.Answer, Ns: found.Ns}
}

// ask writes a query of its own, so that nothing but the question leaves the node.
func (r *resolver) ask(ctx context.Context, name string, kind uint16) (*dns.Msg, error) {
	if address, ok := r.surveys.lookUp(name); ok && kind == dns.TypeA {
		header := dns.RR_Header{Name: name, Rrtype: dns.TypeA, Class: dns.ClassINET}
		return &dns.Msg{Answer: []dns.RR{&dns.A{Hdr: header, A: address.AsSlice()}}}, nil
	}
	query := new(dns.Msg).SetQuestion(dns.CanonicalName(name), kind).SetEdns0(upstreamUDPSize, false)
	err := errors.New("the node has no DNS server: set dns_servers in its node block")
	for _, server := range r.upstreams() {
		if _, noPort := netip.ParseAddr(server); noPort == nil {
			server = net.JoinHostPort(server, "53")
		}
		var answer *dns.Msg
		answer, _, err = (&dns.Client{Timeout: upstreamTimeout}).ExchangeContext(ctx, query, server)
		if err == nil && answer.Truncated {
			answer, _, err = (&dns.Client{Net: "tcp", Timeout: upstreamTimeout}).ExchangeContext(ctx, query, server)
		}
		if err != nil {
			continue
		}
		if answer.Rcode == dns.RcodeSuccess || answer.Rcode == dns.RcodeNameError {
			return answer, nil
		}
		err = fmt.Errorf("the node's DNS server answered %s", dns.RcodeToString[answer.Rcode])
	}
	return nil, err
}

// upstreams reads the file each time, since DHCP may rewrite it.
func (r *resolver) upstreams() []string {
	if len(r.servers) > 0 {
		return r.servers
	}
	config, err := dns.ClientConfigFromFile(resolvConf)
	if err != nil {
		return nil
	}
	return config.Servers
}

func (r *resolver) addresses(ctx context.Context, name string) ([]netip.Addr, error) {
	answer, err := r.ask(ctx, dns.Fqdn(name), dns.TypeA)
	if err != nil {
		return nil, err
	}
	var found []netip.Addr
	for _, record := range answer.Answer {
		if a, ok := record.(*dns.A); ok {
			if address, ok := netip.AddrFromSlice(a.A); ok {
				found = append(found, address.Unmap())
			}
		}
	}
	if len(found) == 0 {
		return nil, errors.New("the name has no IPv4 address")
	}
	return found, nil
}
