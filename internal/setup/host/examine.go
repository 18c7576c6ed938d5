package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/setup/doctor"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

// examine runs the doctor. A further node has no token for the hub, so there it
// is enough that Nomad knows the node as fit.
func (m *machine) examine(ctx context.Context, say func(string, ...any)) error {
	if m.invited != nil {
		if err := await(ctx, time.Minute, func() error { return m.agentIsReady(ctx) }); err != nil {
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
	nodesMissing := m.awaitNodes(ctx, hub)
	var failures []error
	err := doctor.Run(ctx, hub, "", func(r doctor.Result) {
		switch {
		case m.accepts(r):
			say("%s%s allow_shared_kernel permits that.", hostspec.WarningPrefix, r.Detail)
		case r.Status == doctor.Failed && m.liesElsewhere(r, nodesMissing):
			if r.Node != "" {
				r.Detail = "On node " + r.Node + ": " + r.Detail
			}
			say("%sThe doctor's check %q failed. %s", hostspec.WarningPrefix, r.Check, strings.ReplaceAll(r.Detail+" Fix: "+r.Fix, "\n", " "))
		case r.Status == doctor.Failed:
			failures = append(failures, fmt.Errorf("%s: %s Fix: %s", r.Check, r.Detail, r.Fix))
			fallthrough
		default:
			say("%s", r)
		}
	}, func(line string) { say("%s", line) })
	if len(failures) > 0 {
		return fmt.Errorf("the doctor failed:\n%w", errors.Join(append(failures, err)...))
	}
	return err
}

// awaitNodes gives the runner time to see this machine's Docker and agent, which may have
// just restarted. It reports whether the cluster lacks any of its other nodes.
func (m *machine) awaitNodes(ctx context.Context, hub *api.Client) (missing bool) {
	states := map[string]sandbox.NodeState{}
	_ = await(ctx, time.Minute, func() error { // the doctor says what stays wrong
		nodes, err := hub.Nodes(ctx)
		for _, n := range nodes {
			states[n.Name] = sandbox.NodeState(n.State)
		}
		if !slices.ContainsFunc(nodes, func(n api.Node) bool { return m.isOwnNode(n.Name) && !doctor.IsBroken(states[n.Name]) }) {
			return errors.Join(errors.New("this machine's node is not ready"), err)
		}
		return nil
	})
	return len(m.revoked()) > 0 || slices.ContainsFunc(m.spec.Nodes, func(name string) bool { return states[name] != sandbox.NodeReady })
}

// liesElsewhere reports a failure that no set-up of this machine could mend. It
// must not stop an apply, which sets up the other nodes only after the hub.
func (m *machine) liesElsewhere(r doctor.Result, nodesMissing bool) bool {
	if r.Check == doctor.CapacityCheck {
		return nodesMissing
	}
	return r.Node != "" && !m.isOwnNode(r.Node)
}

// isOwnNode knows that runner "docker" has one node, whatever Docker calls it.
func (m *machine) isOwnNode(name string) bool { return m.onDocker() || name == hostspec.HubNode }

// accepts reports a failure that the operator has asked for.
func (m *machine) accepts(r doctor.Result) bool {
	runner := m.config.Runner.Abilities()
	return r.SharedKernel && runner.SharedKernel && cmp.Or(r.Runtime, runner.DefaultRuntime) == "runc"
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
