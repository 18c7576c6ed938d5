package agent

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/time/rate"

	"github.com/sandhub/sandhub/internal/definition/egress"
)

func TestASandboxCannotFloodTheNodesDNSServer(t *testing.T) {
	packets, err := net.ListenPacket("udp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer packets.Close()
	var heard atomic.Int32
	go func() {
		_ = (&dns.Server{PacketConn: packets, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			heard.Add(1)
			_ = w.WriteMsg(new(dns.Msg).SetRcode(query, dns.RcodeNameError))
		})}).ActivateAndServe()
	}()
	r := &resolver{servers: []string{packets.LocalAddr().String()}, surveys: &surveys{}}
	life, end := context.WithTimeout(t.Context(), time.Minute) // so a wait of an hour fails at once
	defer end()

	const attempts = 10
	for way, ask := range map[string]func(*tenant){
		"DNS":       func(s *tenant) { r.answer(s, dns.Question{Name: "a.test.", Qtype: dns.TypeA, Qclass: dns.ClassINET}) },
		"the proxy": func(s *tenant) { _, _ = (&proxy{resolver: r}).dial(life, s, "a.test", 80) },
	} {
		for _, burst := range []int{3, attempts} {
			s := &tenant{life: life, policy: egress.Policy{Hosts: []egress.Host{{Name: "a.test"}}}, errands: rate.NewLimiter(rate.Every(time.Hour), burst)}
			for range attempts {
				ask(s)
			}
			if got := int(heard.Swap(0)); got != burst {
				t.Errorf("through %s, %d questions left the node, want %d", way, got, burst)
			}
		}
	}
}
