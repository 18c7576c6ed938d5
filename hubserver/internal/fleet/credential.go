package fleet

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	renewalTime = 20 * time.Second
	retryPause  = 30 * time.Second
	secretFile  = "secret"

	credentialFolder = ".sandhub" // in the sandbox's temporary one
)

// installCredential renames each file into place, so that no reader sees a part of one.
const installCredential = `set -e; umask 077; new=$SANDHUB_CREDENTIALS/new; mkdir -p "$new"; cd "$new"; tar -xmf -
if [ -e google.json ]; then
  sed "s|` + cloud.GatewayMark + `|$SANDHUB_GATEWAY|; s|` + cloud.SecretMark + `|$SANDHUB_CREDENTIALS/` + secretFile + `|" google.json >edited; mv edited google.json
fi
duck=$HOME/.duckdb/stored_secrets/` + cloud.DuckDBSecret + `
if mkdir -p "${duck%/*}" && cp ` + cloud.DuckDBSecret + ` "$duck.new"; then mv -f "$duck.new" "$duck"; fi
mv -f ./* ..`

// renewal is when a sandbox's credential is next due.
type renewal struct {
	sync.Mutex
	due time.Time
}

// mayHoldCredential leaves out a sandbox that could use none, or whose users are many.
func (s *Sandbox) mayHoldCredential() bool {
	f, use := s.fleet, s.Use()
	return f.Broker != nil && use.Kind != store.InstallKind && !use.Shared && !slices.Equal(f.Config.EgressOf(s.Profile).Rules(), []string{"none"})
}

func (s *Sandbox) announceCredential(spec *sandbox.Spec) {
	if !s.mayHoldCredential() {
		return
	}
	const folder = "{temp}/" + credentialFolder
	spec.AddressEnv["SANDHUB_CREDENTIALS"] = folder
	spec.Env["SANDHUB_WAREHOUSE"] = s.fleet.Config.WarehousePrefix.String()
	for name, file := range s.fleet.Broker.Variables() {
		if _, own := spec.Env[name]; !own {
			spec.AddressEnv[name] = folder + "/" + file
		}
	}
}

// renewCredential renews the credential of a sandbox that has an owner, if it is due or force
// is set. If that fails, the sandbox keeps what it had. It returns when the next is due.
func (s *Sandbox) renewCredential(force bool) time.Time {
	if !s.mayHoldCredential() || s.Pooled() {
		return time.Time{}
	}
	s.renewal.Lock()
	defer s.renewal.Unlock()
	if !force && time.Now().Before(s.renewal.due) {
		return s.renewal.due
	}
	ctx, cancel := context.WithTimeout(s.ctx, renewalTime)
	defer cancel()
	vended, err := s.fleet.Broker.Vend(ctx, cmp.Or(s.Use().User, s.Owner))
	if err == nil {
		vended.Files[secretFile] = []byte(s.Token(Secret))
		err = s.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", installCredential}, Stdin: Archive(vended.Files)})
	}
	if s.renewal.due = time.Now().Add(retryPause); err == nil {
		s.renewal.due = time.Now().Add(max(min(cloud.Life, time.Until(vended.Expires))/3, retryPause))
		vended.Files = nil
		s.update(func(next *Status) { next.Credential, next.CredentialError = vended, "" })
	} else if s.ctx.Err() == nil {
		s.fleet.Log.Warn("could not give a sandbox a credential for the warehouse", "sandbox", s.ID, "error", err)
		s.update(func(next *Status) { next.CredentialError = tail(err.Error(), 500) })
	}
	return s.renewal.due
}

// keepRenewingCredential lasts while the sandbox runs.
func (s *Sandbox) keepRenewingCredential() {
	for s.ctx.Err() == nil {
		changed := s.Status().Changed // as by a claim
		var due <-chan time.Time
		if at := s.renewCredential(false); !at.IsZero() {
			due = time.After(time.Until(at))
		}
		select {
		case <-due:
		case <-changed:
		case <-s.ctx.Done():
		}
	}
}

// RenewCredential replaces the sandbox's credential now, and reports whether it is one to have any.
func (s *Sandbox) RenewCredential() bool {
	return s.Status().State == api.StateRunning && !s.renewCredential(true).IsZero()
}

// DescribeCredential is nil for a sandbox that was not to have one.
func (s *Status) DescribeCredential() *api.StorageCredential {
	if s.Credential != nil {
		return &api.StorageCredential{ExpiresAt: &s.Credential.Expires, Error: s.CredentialError}
	} else if s.CredentialError != "" {
		return &api.StorageCredential{Error: s.CredentialError}
	}
	return nil
}

// OutOfReach says so if credentials are vended, and a profile's egress does not reach the store.
func (f *Fleet) OutOfReach(p *profile.Profile) string {
	if f.Broker == nil || p.Shared {
		return ""
	}
	address, _ := url.Parse(f.Broker.Address())
	port, _ := strconv.ParseUint(cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]), 10, 16)
	policy := f.Config.EgressOf(p)
	reaches := policy.Internet || policy.Lists(address.Hostname(), uint16(port))
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil && f.Config.Runner.Abilities().Isolates {
		reaches = policy.AllowsAddr(ip)
	}
	if reaches {
		return ""
	}
	return fmt.Sprintf("The egress of the profile %q does not list %s, so its sandboxes may be unable to read the warehouse directly. sql() needs no egress.", p.Name, address.Host)
}
