package hubserver

import (
	"context"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// keepPruning lets a new hub first serve those who have waited for it.
func keepPruning(ctx context.Context, opts Options, db *store.Store) {
	for pause := time.Minute; ; pause = time.Hour {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		if err := db.Prune(ctx, opts.Config.UsageRetention, opts.Config.AuditRetention); err != nil {
			opts.Log.Error("could not prune the database", "error", err)
		}
	}
}
