package compute

import (
	"context"

	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// A Caller has shown a token. The Actor's name is the user's.
type Caller struct {
	audit.Actor
	store.Standing
}

type callerKey struct{}

// WithCaller notes who makes a request.
func WithCaller(ctx context.Context, by Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, by)
}

// CallerOf returns what WithCaller noted.
func CallerOf(ctx context.Context) Caller { return ctx.Value(callerKey{}).(Caller) }
