package hubserver_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestEndedSandboxesArePrunedAndTheirCostIsKept(t *testing.T) {
	const day = 24 * time.Hour
	for config, keepsAll := range map[string]bool{"": true, "usage_retention_days = 40\naudit_retention_days = 40": false} {
		inBubble(t, hubtest.Options{Config: admins + config}, func(t *testing.T, h *hubtest.Hub) {
			ctx := t.Context()
			later := func(by time.Duration) {
				h.Stop()
				time.Sleep(by)
				h.Restart()
				time.Sleep(61 * time.Second)
			}
			known := func(id string) bool {
				_, err := h.API.Sandbox(ctx, id)
				return !api.IsNotFound(err)
			}
			define(t, h, api.ProfileSpec{IdleTimeout: new((300 * day).Seconds())}, api.WorkshopSpec{Seats: new(int64(1))})
			loginAsAdmin(t, h)
			stays, leaves := h.Join(), inLine(t, h, hubtest.Key)
			time.Sleep(time.Minute)
			first := stays.Await().Body
			var unplaced string
			for _, s := range h.Sandboxes() {
				if s.Owner == leaves.Seat() {
					unplaced = s.ID
				}
			}
			leaves.Open("/hub/logout")
			stays.Post("/hub/restart", nil)
			latest := stays.Await().Body
			_, _ = h.API.StopSandbox(ctx, latest)
			time.Sleep(time.Second)
			before, _ := h.API.Usage(ctx, 100)

			if later(2 * day); known(unplaced) || !known(first) {
				t.Error("after two days, only what never had a node should be gone")
			}
			if later(30 * day); known(first) || !known(latest) {
				t.Error("after a month, only a seat's latest should be left")
			}
			later(10 * day)
			if all := h.Sandboxes(); len(all) != 1 || all[0].ID != latest || all[0].Reason == nil {
				t.Errorf("the seat has %+v", all)
			}
			after, _ := h.API.Usage(ctx, 100)
			entries, _ := h.API.Audit(ctx, 0)
			if before.Spend == 0 || (after.Spend == before.Spend) != keepsAll || (len(entries) > 1) != keepsAll {
				t.Errorf("with %q, a spend of %v became %v, and %d entries are left", config, before.Spend, after.Spend, len(entries))
			}

			db, err := sql.Open("sqlite", h.DataDir+"/sandhub.db")
			must(t, err)
			defer db.Close()
			var sessions int
			if must(t, db.QueryRow(`SELECT count(*) FROM admin_sessions`).Scan(&sessions)); sessions > 0 {
				t.Error("an expired session is left")
			}
		})
	}
}
