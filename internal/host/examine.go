package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/doctor"
	"github.com/sandhub/sandhub/internal/hostspec"
)

// examine runs the doctor. A further node has no token for the hub, so there it
// is enough that Nomad knows the node as fit.
func (m *machine) examine(ctx context.Context, say func(string, ...any)) error {
	if m.invited != nil {
		if err := await(ctx, time.Minute, func() error { return m.nodeIsFit(ctx) }); err != nil {
			return err
		}
		say("The node %s has joined, and is fit for sandboxes.", m.invited.Name)
		return nil
	}
	hub := &api.Client{Endpoint: m.config.URL.String(), Token: m.spec.Secrets.APIToken, HTTPClient: m.localClient()}
	if err := await(ctx, 3*time.Minute, func() error { _, err := hub.Profiles(ctx); return err }); err != nil {
		return fmt.Errorf("the hub does not answer: %w\nIf it has no certificate yet, check that %s leads to this machine, and see `journalctl -u %s`",
			err, m.config.URL.Hostname(), hubUnit)
	}
	var failures []error
	err := doctor.Run(ctx, hub, func(r doctor.Result) {
		if m.accepts(r) {
			say("%s%s allow_shared_kernel permits that.", hostspec.WarningPrefix, r.Detail)
			return
		}
		say("%s  %-9s  %s", strings.ToUpper(string(r.Status)), r.Check, r.Detail)
		if r.Status == doctor.Failed {
			failures = append(failures, fmt.Errorf("%s: %s Fix: %s", r.Check, r.Detail, r.Fix))
		}
	}, func(line string) { say("%s", line) })
	if len(failures) > 0 {
		return fmt.Errorf("the doctor failed:\n%w", errors.Join(append(failures, err)...))
	}
	return err
}

// accepts reports a failure that the operator has asked for.
func (m *machine) accepts(r doctor.Result) bool {
	return r.SharedKernel && m.config.Nomad.AllowSharedKernel && cmp.Or(r.Runtime, m.config.Nomad.RuntimeClass) == "runc"
}

// localClient sends every request to this machine's hub, whatever DNS says. Since
// nothing leaves the machine, any certificate will do.
func (m *machine) localClient() *http.Client {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, m.localAddress())
	}
	transport := &http.Transport{DialContext: dial, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	if m.config.TLS == nil {
		transport.DialTLSContext = dial // as the proxy in front would
	}
	return &http.Client{Transport: transport}
}
