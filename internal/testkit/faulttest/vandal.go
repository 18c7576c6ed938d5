package faulttest

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/abuse"
)

// vandalise has a person abuse the hub until the round's fault is mended.
func (r *run) vandalise(p *person, random *rand.Rand) action {
	v := &abuse.Vandal{Browser: p.browser, Prefix: p.prefix(), User: r.hostile}
	abuses := []struct {
		name string
		do   func(context.Context)
	}{
		{"restarts", func(ctx context.Context) { v.Restarts(ctx, 100*time.Millisecond) }},
		{"headers", func(ctx context.Context) { v.Headers(ctx, 30) }},
		{"streams", func(ctx context.Context) { v.Requests(ctx, 50, "/hub/progress") }},
		{"requests", func(ctx context.Context) { v.Requests(ctx, 50, v.Prefix) }},
		{"large bodies", func(ctx context.Context) { v.UnknownFields(ctx, "/api/compute/notebooks/n", v.User.Token) }},
		{"jobs", func(ctx context.Context) {
			v.Jobs(ctx, 6, api.JobSpec{Profile: seatProfile, Command: []string{"echo", "more"}})
		}},
	}
	chosen := random.IntN(len(abuses))
	if chosen == 0 { // the seat will have no restart left
		p.touched, p.leaving = true, true
	}
	return action{name: "abuses by " + abuses[chosen].name, lasts: true, do: func(ctx context.Context) error {
		abuses[chosen].do(ctx)
		if v.Sent.Load() == 0 {
			return ctx.Err()
		}
		return nil
	}}
}
