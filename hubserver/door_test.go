package hubserver_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestALockedWorkshopTakesNobodyNew(t *testing.T) {
	inBubble(t, hubtest.Options{Config: admins}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{})
		inside, ada := h.Join(), loginAsAdmin(t, h)
		ada.Post(h.AdminURL+"/hub/admin/workshops/intro/lock", url.Values{"locked": {"true"}}).Expect(t, 200, "Locked.")

		// What the API returns, it takes back, and that unlocks nothing.
		root := []string{"Authorization", "Bearer " + hubtest.Token}
		held := h.Browser().Do("GET", "/api/workshops/intro", "", root...).Expect(t, 200, `"locked":true`)
		h.Browser().Do("PUT", "/api/workshops/intro", held.Body, root...).Expect(t, 200)
		h.Browser().Login(hubtest.Key).Expect(t, 403, "no new participants")
		h.Restart()
		h.Browser().Login(hubtest.Key).Expect(t, 403)
		inside.Post("/hub/restart", nil)
		inside.Await().Expect(t, 200)

		_, err := h.API.LockWorkshop(t.Context(), "intro", false)
		must(t, err)
		h.Browser().Login(hubtest.Key).Expect(t, 200)
		_, err = h.API.LockWorkshop(t.Context(), "nowhere", true)
		expectRefusal(t, err, 404, "no workshop")

		_, _ = h.API.LockWorkshop(t.Context(), "intro", true)
		must(t, h.API.DeleteWorkshop(t.Context(), "intro"))
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{})
		h.Restart()
		h.Browser().Login(hubtest.Key).Expect(t, 200)
	})
}

func TestAFloodOfSeatsIsRemovedInOneStep(t *testing.T) {
	inBubble(t, hubtest.Options{Config: admins}, func(t *testing.T, h *hubtest.Hub) {
		ctx := t.Context()
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(10))})
		early := h.Join()
		time.Sleep(5 * time.Minute)
		leak := time.Now().UTC()
		late := h.Join()
		for range 50 {
			h.Browser().Login(hubtest.Key)
		}
		h.Restart()
		waiting := inLine(t, h, hubtest.Key)

		_, err := h.API.RemoveSeats(ctx, "intro", api.SeatFilter{})
		expectRefusal(t, err, 422, "every seat")
		if names, err := h.API.RemoveSeats(ctx, "intro", api.SeatFilter{After: &leak, DryRun: true}); len(names) != 52 {
			t.Errorf("got %d, %v", len(names), err)
		}
		ada, door := loginAsAdmin(t, h), h.AdminURL+"/hub/admin/workshops/intro"
		ada.Open(door+"/door").Expect(t, 200, "50 never used", "52 came since", "53 came since", leak.Format(time.RFC3339))
		ada.Post(door+"/remove", url.Values{"unused": {"true"}}).Expect(t, 200, "3 have a seat")
		for _, b := range []*hubtest.Browser{early, late, waiting} {
			b.Await().Expect(t, 200)
		}
		ada.Post(door+"/remove", url.Values{"after": {leak.Format(time.RFC3339)}}).Expect(t, 200, "1 has a seat")
		early.Await().Expect(t, 200)
		expectRunning(t, h, 1)
		ada.Open(h.AdminURL+"/hub/admin/audit").Expect(t, 200, "remove seats", "50, never used")
	})
}

func TestRestartingAllGoesOnAfterARestartOfTheHub(t *testing.T) {
	inBubble(t, hubtest.Options{Config: admins}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{})
		for range 12 {
			h.Join()
		}
		define(t, h, api.ProfileSpec{Memory: new("2Gi")}, api.WorkshopSpec{})
		release := h.Memory.Hold(sandbox.Starting)
		loginAsAdmin(t, h).Post(h.AdminURL+"/hub/admin/drifted", nil).Expect(t, 200)
		time.Sleep(time.Second)
		h.Restart()
		release()
		time.Sleep(time.Second)
		expectRunning(t, h, 12)
		for _, s := range h.Sandboxes() {
			if s.Drift != nil {
				t.Errorf("%s was left out", s.Owner)
			}
		}
	})
}
