package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const surveyTime = time.Minute

// surveys keeps the listeners that the doctor's sandboxes try to reach. Those
// who ask while they are up share them.
type surveys struct {
	mu        sync.Mutex
	current   sandbox.Survey
	listeners []net.Listener
	until     time.Time
}

func (s *server) survey(_ context.Context, req nodeapi.SurveyRequest) (sandbox.Survey, error) {
	var target details
	var err error
	if req.Alloc != "" { // an older hub names none
		if target, err = s.containers.secured(req.Alloc); err != nil {
			return sandbox.Survey{}, err
		}
	}
	survey, err := s.surveys.open()
	if err == nil && target.isVM {
		survey.VM, err = surveyVM(target, kataConfig("/etc/docker/daemon.json", target.runtime))
	}
	return survey, err
}

func (s *surveys) open() (sandbox.Survey, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		if err := s.setUp(); err != nil {
			s.takeDown()
			return sandbox.Survey{}, fmt.Errorf("setting up the doctor's listeners: %w", err)
		}
	}
	s.until = time.Now().Add(surveyTime)
	time.AfterFunc(surveyTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !time.Now().Before(s.until) {
			s.takeDown()
		}
	})
	return s.current, nil
}

func (s *surveys) setUp() error {
	kernel, errKernel := os.ReadFile("/proc/sys/kernel/osrelease")
	bootID, errBoot := os.ReadFile("/proc/sys/kernel/random/boot_id")
	addresses, errAddresses := net.InterfaceAddrs()
	if err := errors.Join(errKernel, errBoot, errAddresses); err != nil {
		return err
	}
	s.current = sandbox.Survey{
		Kernel: strings.TrimSpace(string(kernel)), BootID: strings.TrimSpace(string(bootID)),
		Token: rand.Text(), Name: "s" + strings.ToLower(rand.Text()) + ".sandhub.test",
	}
	host, err := net.ListenTCP("tcp", nil)
	if err != nil {
		return err
	}
	port := s.serve(host).Port()
	for _, address := range addresses {
		if own, err := netip.ParsePrefix(address.String()); err == nil && own.Addr().IsGlobalUnicast() {
			s.current.Host = append(s.current.Host, netip.AddrPortFrom(own.Addr(), port))
		}
	}
	outside, err := listenOutside()
	if err == nil {
		s.current.Outside = s.serve(outside)
	}
	return err
}

func (s *surveys) serve(listener net.Listener) netip.AddrPort {
	s.listeners = append(s.listeners, listener)
	go func(token string) {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, token)
			_ = conn.Close()
		}
	}(s.current.Token)
	return addrPort(listener.Addr())
}

func (s *surveys) takeDown() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.listeners, s.current = nil, sandbox.Survey{}
}

func (s *surveys) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takeDown()
}

// lookUp knows one name, while a survey lasts.
func (s *surveys) lookUp(name string) (netip.Addr, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current.Outside.Addr(), s.listeners != nil && strings.EqualFold(name, s.current.Name+".")
}
