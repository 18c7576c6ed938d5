package hubserver_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

var navigating = []string{"Sec-Fetch-Dest", "document", "Sec-Fetch-Mode", "navigate"}

func TestACrashHoldsAPlaceInAFullRoomForAFewMinutes(t *testing.T) {
	for away, held := range map[time.Duration]bool{2 * time.Minute: true, 4 * time.Minute: false} {
		inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
			define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(1))})
			crashed, waiting := h.Join(), h.Browser()
			waiting.Login(hubtest.Key).Expect(t, 202, "1st in line")
			h.Memory.End(h.Memory.Specs()[0].ID, sandbox.Failure{Cause: sandbox.OutOfMemory})
			synctest.Wait()
			h.Restart()
			crashed.Open(crashed.Prefix).Expect(t, 424, "is held for a few minutes")
			for range away / (10 * time.Second) {
				waiting.Open(waiting.Prefix)
				time.Sleep(10 * time.Second)
			}
			if held {
				crashed.Post("/hub/restart", nil).Expect(t, 200)
				waiting.Open(waiting.Prefix).Expect(t, 202, "1st in line")
			} else {
				crashed.Open(crashed.Prefix).Expect(t, 424, "you will wait in line")
				crashed.Post("/hub/restart", nil).Expect(t, 202, "1st in line")
				waiting.Open(waiting.Prefix).Expect(t, 200)
			}
		})
	}
}

func TestAnotherWorkshopsKeyAsksBeforeItEndsASandbox(t *testing.T) {
	inBubble(t, hubtest.Options{Config: twoWorkshops}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		first := b.Seat()
		b.Post("/hub/login", url.Values{"key": {"wrong"}}, navigating...).Expect(t, 403, `value="wrong"`)
		b.Login(hubtest.Key).Expect(t, 200, first)
		b.Login("next-door").Expect(t, 409, "Its files will be lost")
		expectRunning(t, h, 1)
		b.Post("/hub/login", url.Values{"key": {"next-door"}, "leave": {first}}).Expect(t, 200)
		if expectRunning(t, h, 1); h.Memory.Specs()[0].Image != "other" {
			t.Errorf("got %+v", h.Memory.Specs())
		}
	})
}

func TestAnOpenPageIsWarnedAndThenToldWhatHappened(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{IdleTimeout: new(3600.0)}, api.WorkshopSpec{})
		b := h.Join()
		conn, _ := dialSocket(t, b, h.URL+"/hub/watch", h.URL)
		await := func(text string) time.Duration {
			for start := time.Now(); ; {
				_, told, err := conn.Read(t.Context())
				if must(t, err); strings.Contains(string(told), text) {
					return time.Since(start).Round(time.Minute)
				}
			}
		}
		if warned, ended := await("idleAt"), await("files have been deleted"); warned != 50*time.Minute || ended != 10*time.Minute {
			t.Errorf("it was warned after %v, and ended %v later", warned, ended)
		}
		_ = conn.CloseNow()
		b.Open(b.Prefix, navigating...).Expect(t, 202, "Your last sandbox has ended", "files have been deleted")
		b.Await().Expect(t, 200)
	})
}

func TestLogoutClearsTheBrowserButNoOtherSitesCookies(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		if page := b.Open(b.Prefix, navigating...); page.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("Back could show the app: %v", page.Header)
		}
		b.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		header := b.Open("/hub/logout", "Cookie", "theme=dark").Header
		if header.Get("Clear-Site-Data") != `"cache", "storage"` || !strings.Contains(strings.Join(header["Set-Cookie"], "\n"), "theme=; Path=/; Max-Age=0") {
			t.Errorf("got %v", header)
		}
	})
}

func TestAnUnfinishedLoginIsNoTrap(t *testing.T) {
	inBubble(t, hubtest.Options{Config: strings.Replace(twoWorkshops, `workshop "intro" { profiles = ["lab"] }`, "", 1)}, func(t *testing.T, h *hubtest.Hub) {
		_, err := h.API.PutWorkshop(t.Context(), "intro", api.WorkshopSpec{Key: new("later"), Profiles: []string{"lab"}, OpensAt: new(time.Now().Add(time.Minute))})
		must(t, err)
		lockedOut, leaver, worker := h.Browser(), h.Browser(), h.Browser()
		for _, b := range []*hubtest.Browser{leaver, worker} {
			b.Login("next-door")
			_, err = h.API.StopSandbox(t.Context(), h.Memory.Specs()[0].ID)
			synctest.Wait()
			must(t, err)
		}
		for _, b := range []*hubtest.Browser{lockedOut, leaver, worker} {
			b.Login("later").Expect(t, 202, "not opened")
		}
		worker.Post("/hub/restart", nil).Expect(t, 200)
		time.Sleep(2 * time.Minute)

		leaver.Open("/hub/logout").Expect(t, 200, "You have left")
		leaver.Open("/").Expect(t, 200, "Workshop key")
		worker.Open("/hub/join").Expect(t, 200, "Joining another workshop leaves it")
		worker.Do("GET", "/hub/watch?seat="+worker.Seat(), "").Expect(t, 200, "running")
		worker.Do("GET", "/hub/watch?seat="+leaver.Seat(), "").Expect(t, 401)
		h.Browser().Do("PUT", "/api/workshops/intro/lock", "", "Authorization", "Bearer "+hubtest.Token).Expect(t, 200)
		lockedOut.Open("/").Expect(t, 403, `href="/hub/login?another"`)
	})
}
