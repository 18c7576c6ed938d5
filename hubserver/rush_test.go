package hubserver_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestARoomAtOnceIsPacedAndGetsNoError(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		release := h.Memory.Hold(sandbox.Starting)
		var people sync.WaitGroup
		room := make([]*hubtest.Browser, 80)
		for i := range room {
			room[i] = h.Browser()
			people.Go(func() { room[i].Login(hubtest.Key).Expect(t, 202) })
		}
		people.Wait()
		expectRunning(t, h, 10)
		last := h.Browser()
		last.Login(hubtest.Key).Expect(t, 202, "You are 71st in line")
		release()
		for _, b := range append(room, last) {
			b.Await().Expect(t, 200)
		}
		expectRunning(t, h, 81)
	})
}

func TestOnlyAFloodOfWrongKeysIsThrottled(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab + `trusted_proxies = ["127.0.0.1"]`}, func(t *testing.T, h *hubtest.Hub) {
		login := func(from, key string) hubtest.Page {
			return h.Browser().Post("/hub/login", url.Values{"key": {key}}, "X-Forwarded-For", from)
		}
		for range 3 {
			for range 100 {
				login("192.0.2.1", "typo").Expect(t, 403)
			}
			login("192.0.2.1", hubtest.Key).Expect(t, 200)
			time.Sleep(time.Minute)
		}
		inside := h.Browser()
		inside.Login(hubtest.Key)
		for i := range 200 {
			login(fmt.Sprintf("10.0.0.%d, 192.0.2.1", i), "guess") // the first address is the guesser's own claim
		}
		if page := login("192.0.2.1", hubtest.Key).Expect(t, 429); page.Header.Get("Retry-After") == "" {
			t.Error("there is no Retry-After")
		}
		inside.Open("/hub/login", "X-Forwarded-For", "192.0.2.1").Expect(t, 200)
		login("192.0.2.2", hubtest.Key).Expect(t, 200)
		time.Sleep(time.Second)
		login("192.0.2.1", hubtest.Key).Expect(t, 200)
	})
}

func TestMoreSeatsLetTheLineInAtOnce(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(1))})
		for range 4 {
			h.Browser().Login(hubtest.Key)
		}
		expectRunning(t, h, 1)
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(3))})
		expectRunning(t, h, 3)
	})
}

func TestSomebodyWhoLeftTheLineHoldsNoPlace(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(1))})
		seated, gone, waiting := h.Join(), h.Browser(), h.Browser()
		gone.Login(hubtest.Key).Expect(t, 202, "1st in line")
		waiting.Login(hubtest.Key).Expect(t, 202, "2nd in line")
		stream, err := waiting.Client.Get(h.URL + "/hub/progress")
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Body.Close()
		time.Sleep(time.Minute)
		waiting.Open(waiting.Prefix).Expect(t, 202, "1st in line")
		gone.Open(gone.Prefix).Expect(t, 202, "2nd in line")

		// Nor does a seat stay with somebody whose turn came just after they left.
		waiting.Open("/hub/logout")
		seated.Open("/hub/logout")
		expectRunning(t, h, 1)
		time.Sleep(time.Minute)
		expectRunning(t, h, 0)
	})
}

func TestAWorkshopKeepsItsHours(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		opens := time.Now().Add(time.Hour).UTC()
		closes := opens.Add(time.Hour)
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{OpensAt: &opens, ClosesAt: &closes})
		b := h.Browser()
		b.Login(hubtest.Key).Expect(t, 202, "has not opened yet", opens.Format(time.RFC3339))
		expectRunning(t, h, 0)

		time.Sleep(time.Hour)
		h.Restart()
		prefix := b.Open("/hub/join").Expect(t, 200).URL.Path
		b.Open("/hub/home").Expect(t, 200, "Your sandbox ends at", closes.Format(time.RFC3339))

		time.Sleep(time.Hour + time.Second)
		expectRunning(t, h, 0)
		b.Open(prefix).Expect(t, 424, "The workshop is over")
		b.Post("/hub/restart", nil).Expect(t, 410, "is over")
		h.Browser().Login(hubtest.Key).Expect(t, 410, "is over")
	})
}

const menu = `
profile "small" {
  image  = "secret-image"
  hidden = ["image"]
}
profile "large" { memory = "8Gi" }
profile "staff" { allowed_groups = ["staff"] }
workshop "intro" { profiles = ["small", "large", "staff"] }
`

func TestAParticipantChoosesAmongWhatTheyMayHave(t *testing.T) {
	inBubble(t, hubtest.Options{Config: menu}, func(t *testing.T, h *hubtest.Hub) {
		h.Browser().Post("/hub/join", url.Values{"profile": {"small"}}).Expect(t, 200, "Workshop key")
		b := h.Browser()
		choice := b.Login(hubtest.Key).Expect(t, 200, `value="small"`, "8Gi memory")
		b.Post("/hub/join", url.Values{"profile": {"staff"}}).Expect(t, 403, "not on offer")
		expectRunning(t, h, 0)

		b.Post("/hub/join", url.Values{"profile": {"small"}}).Expect(t, 200, "Terminal")
		if shown := choice.Body + b.Open("/hub/home").Body; strings.Contains(shown, "staff") || strings.Contains(shown, "secret-image") {
			t.Errorf("too much is shown:\n%s", shown)
		}
		if image := h.Memory.Specs()[0].Image; image != "secret-image" {
			t.Errorf("the hidden image is %q", image)
		}
		b.Post("/hub/restart", url.Values{"profile": {"staff"}}).Expect(t, 403)
		b.Post("/hub/restart", url.Values{"profile": {"large"}})
		synctest.Wait()
		if got := h.Sandboxes(); len(got) != 1 || got[0].Profile != "large" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestABrowserHoldsFewCookies(t *testing.T) {
	inBubble(t, hubtest.Options{Config: menu}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Browser()
		for range 20 {
			b.Open("/hub/logout")
			b.Login(hubtest.Key)
			page := b.Post("/hub/join", url.Values{"profile": {"small"}}).Expect(t, 200, "Terminal")
			if cookies := b.Client.Jar.Cookies(page.URL); len(cookies) != 2 {
				t.Fatalf("got %v", cookies)
			}
		}
	})
}
