package fleet

import (
	"maps"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func (s *Sandbox) spec() sandbox.Spec {
	spec := s.fleet.Config.ShapeOf(s.Profile)
	spec.ID, spec.Owner, spec.Background = s.ID, s.Owner, s.party().rank != person
	use, app := s.Use(), s.Profile.App
	if use.Kind == store.InstallKind {
		return s.installerSpec(spec)
	}
	spec.Env = map[string]string{"SANDHUB_PREFIX": s.Prefix, "SANDHUB_SECRET": s.Token(Secret)}
	spec.AddressEnv = map[string]string{"SANDHUB_GATEWAY": "{gateway}"}
	if use.Kind == store.SeatKind && app != nil && !app.StripPrefix {
		s.addJupyterHubEnv(&spec)
	}
	maps.Copy(spec.Env, s.Profile.Spec.Env)
	s.announceCredential(&spec)
	if use.Kind != store.SeatKind {
		s.addWorkload(&spec, use)
	} else if app != nil {
		spec.Port = app.Port
		for _, arg := range app.Command {
			spec.Command = append(spec.Command, strings.ReplaceAll(arg, "{prefix}", s.Prefix))
		}
	}
	return spec
}

// A Purpose tells one of a sandbox's tokens from another.
type Purpose string

// The purposes.
const (
	Secret    Purpose = "sandbox" // by which the gateway knows the sandbox
	Access    Purpose = "access"  // which its app gets by OAuth, for its owner
	KernelKey Purpose = "kernel"  // which signs its kernel's messages
	innerKey  Purpose = "inner"   // by which its inner agent knows the hub
)

// Token returns a token that is good for one purpose while the sandbox lives.
// It is derived, so it needs no storage and survives the hub.
func (s *Sandbox) Token(purpose Purpose) string {
	return auth.Signer(s.fleet.Store.Secret).Sign(string(purpose), s.ID)
}

// WithToken returns the live sandbox that has a token, or nil.
func (f *Fleet) WithToken(purpose Purpose, token string) *Sandbox {
	id, ok := auth.Signer(f.Store.Secret).Verify(string(purpose), token)
	if s := f.Live(id); ok && s != nil && s.Status().Live() {
		return s
	}
	return nil
}
