package hubserver_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

const admins = "admins = [\"Ada\"]\n"

func loginAsAdmin(t *testing.T, h *hubtest.Hub) *hubtest.Browser {
	t.Helper()
	b := h.Browser()
	b.Post(h.AdminURL+"/hub/login", url.Values{"username": {" ada"}, "key": {hubtest.AdminKey}}).Expect(t, 200, "Recent failures")
	return b
}

func TestAnAdminNeedsAListedNameAndTheKey(t *testing.T) {
	inBubble(t, hubtest.Options{Config: admins + lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Browser()
		b.Open("/").Expect(t, 200, "/hub/login?admin")
		for _, link := range []string{"/hub/login?admin", "/hub/admin"} {
			if page := b.Open(link).Expect(t, 200, "Admin key"); page.URL.String() != "http://127.0.0.1:8443/hub/login" {
				t.Errorf("%s led to %s", link, page.URL)
			}
		}
		for name, key := range map[string]string{"eve": hubtest.AdminKey, "ada": hubtest.Key, "Ada": ""} {
			b.Post(h.AdminURL+"/hub/login", url.Values{"username": {name}, "key": {key}}).Expect(t, 403)
		}
		b.Login(hubtest.AdminKey).Expect(t, 403)
		b.Post("/hub/login", url.Values{"username": {"ada"}, "key": {hubtest.AdminKey}}).Expect(t, 200, "Recent failures")
		expectRunning(t, h, 0)

		time.Sleep(5 * time.Hour)
		h.Restart()
		b.Open("/hub/admin").Expect(t, 200, "Recent failures")
		guest := h.Join()
		guest.Open("/hub/admin").Expect(t, 200, "Admin key")
		guest.Open(h.AdminURL+guest.Prefix).Expect(t, 404)
		b.Do("GET", guest.Prefix, "").Expect(t, 401)

		h.AdminKey = "another"
		h.Restart()
		b.Open("/hub/admin").Expect(t, 200, "Admin key")
		h.AdminKey = ""
		h.Restart()
		b.Open("/hub/admin").Expect(t, 404, "no admins")
		b.Post(h.AdminURL+"/hub/login", url.Values{"username": {"ada"}, "key": {""}}).Expect(t, 404)
	})
}

func TestThePanelShowsAndFixesWhatIsWrong(t *testing.T) {
	inBubble(t, hubtest.Options{Config: admins}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{})
		ada, panel := loginAsAdmin(t, h), h.AdminURL+"/hub/admin"
		crashed, fine, waiting := h.Join(), h.Join(), h.Browser()
		h.Memory.End(crashed.Await().Body, sandbox.Failure{Cause: sandbox.Exited, Detail: "It <fell> over.", Output: "Traceback"})
		h.Memory.SetCapacity(1)
		waiting.Login(hubtest.Key)
		synctest.Wait()
		ada.Open(panel).Expect(t, 200, fine.Seat(), "It &lt;fell&gt; over.", "Traceback", "has run out of memory", "<b>1</b> in line")
		if found := ada.Open(panel + "?q=QUEUED").Body; !strings.Contains(found, waiting.Seat()) || strings.Contains(found, fine.Seat()) {
			t.Errorf("the search found:\n%s", found)
		}
		ada.Open(panel+"/workshops/intro").Expect(t, 200, hubtest.Key, "127.0.0.1:8000", "data:image/png;base64,")

		h.Memory.SetCapacity(-1)
		act := func(on *hubtest.Browser, action string, header ...string) hubtest.Page {
			return ada.Post(panel+"/seats/"+on.Seat()+"/"+action, nil, header...)
		}
		act(fine, "delete", "Sec-Fetch-Site", "same-site").Expect(t, 403)
		act(fine, "delete", "Origin", h.URL).Expect(t, 403)
		act(crashed, "restart").Expect(t, 200)
		crashed.Await().Expect(t, 200)
		act(fine, "stop")
		fine.Open(fine.Prefix).Expect(t, 424, "It was stopped")
		act(fine, "delete")
		fine.Do("GET", fine.Prefix, "").Expect(t, 401)

		entries, err := h.API.Audit(t.Context(), 0)
		var done []string
		for _, e := range entries {
			done = append(done, e.Actor+": "+e.Action)
			if strings.Contains(e.Detail, hubtest.Key) {
				t.Errorf("the log has the key: %+v", e)
			}
		}
		want := []string{"admin ada: delete", "admin ada: stop", "admin ada: restart", "admin ada: log in", "api: put workshop", "api: put profile"}
		if !slices.Equal(done, want) {
			t.Errorf("got %q, %v", done, err)
		}
		ada.Open(panel+"/audit").Expect(t, 200, "put profile")
		ada.Post(h.AdminURL+"/hub/logout", nil).Expect(t, 200, "Admin key")
	})
}

func TestRestartingAllThatDriftedIsPacedAndKeepsSeats(t *testing.T) {
	inBubble(t, hubtest.Options{Config: admins}, func(t *testing.T, h *hubtest.Hub) {
		twenty := api.WorkshopSpec{Seats: new(int64(20))}
		define(t, h, api.ProfileSpec{}, twenty)
		var room []*hubtest.Browser
		for range 20 {
			room = append(room, h.Join())
		}
		define(t, h, api.ProfileSpec{Memory: new("2Gi")}, twenty)
		late, ada := h.Browser(), loginAsAdmin(t, h)
		late.Login(hubtest.Key)
		drifted := func() (count int) {
			time.Sleep(time.Second)
			for _, s := range h.Sandboxes() {
				if s.Drift != nil {
					count++
				}
			}
			return count
		}
		release := h.Memory.Hold(sandbox.Starting)
		ada.Open(h.AdminURL+"/hub/admin/drifted").Expect(t, 200, "Restart 20 sandboxes?")
		ada.Post(h.AdminURL+"/hub/admin/drifted", nil)
		if left := drifted(); left != 15 {
			t.Errorf("%d are left while the first five start", left)
		}
		release()
		if left := drifted(); left != 0 {
			t.Errorf("%d are left", left)
		}
		for _, b := range room {
			b.Await().Expect(t, 200)
		}
		late.Open(late.Prefix).Expect(t, 202, "1st in line")
	})
}

func TestAVisitReachesOneSandboxAndEndsNothing(t *testing.T) {
	inBubble(t, withApp(admins+lab, describeRequest), func(t *testing.T, h *hubtest.Hub) {
		first, second, ada := h.Join(), h.Join(), loginAsAdmin(t, h)
		open := func(b *hubtest.Browser) hubtest.Page {
			return ada.Post(h.AdminURL+"/hub/admin/seats/"+b.Seat()+"/open", nil)
		}
		if seen := open(first).Expect(t, 200, "GET "+first.Prefix).Body; strings.Contains(seen, "sandhub-") {
			t.Errorf("the app saw:\n%s", seen)
		}
		ada.Do("GET", second.Prefix, "").Expect(t, 401)
		open(second).Expect(t, 200, "GET "+second.Prefix)
		ada.Do("GET", first.Prefix, "").Expect(t, 401)

		ada.Post("/hub/restart", nil).Expect(t, 403)
		ada.Open("/hub/logout").Expect(t, 200, "visit has ended")
		ada.Do("GET", second.Prefix, "").Expect(t, 401)
		expectRunning(t, h, 2)

		ada.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		link := open(first).Header.Get("Location")
		h.Browser().Open(link).Expect(t, 200)
		h.Browser().Open(link).Expect(t, 403, "has been used")
	})
}

func TestWithASandboxDomainEachSeatHasItsOwnOrigin(t *testing.T) {
	config := behindProxy + admins + `sandbox_domain = "boxes.example.org"` + lab
	inBubble(t, withApp(config, describeRequest), func(t *testing.T, h *hubtest.Hub) {
		first, second, ada := h.Join(), h.Join(), loginAsAdmin(t, h)
		origin := func(b *hubtest.Browser) string { return "https://" + b.Seat() + ".boxes.example.org" }
		if page := first.Open(first.Prefix+"x?y").Expect(t, 200); page.URL.String() != origin(first)+first.Prefix+"x?y" {
			t.Fatalf("landed on %s", page.URL)
		}
		for _, b := range []*hubtest.Browser{first, second} {
			ada.Post(h.AdminURL+"/hub/admin/seats/"+b.Seat()+"/open", nil).Expect(t, 200, "GET "+b.Prefix)
		}
		ada.Do("GET", origin(first)+first.Prefix, "").Expect(t, 200)
		ada.Do("GET", origin(first)+second.Prefix, "").Expect(t, 401)
		ada.Do("GET", origin(second)+second.Prefix, "", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script").Expect(t, 403)
		first.Do("GET", origin(second)+second.Prefix, "").Expect(t, 401)

		own, _ := url.Parse(origin(first))
		for _, cookie := range first.Client.Jar.Cookies(own) {
			h.Browser().Do("GET", origin(second)+first.Prefix, "", "Cookie", cookie.String()).Expect(t, 401)
			h.Browser().Do("GET", "/hub/home", "", "Cookie", cookie.String()).Expect(t, 401)
		}
		if page := h.Browser().Open(origin(first)+first.Prefix).Expect(t, 200, "Workshop key"); page.URL.Host != "lab.example.org" {
			t.Errorf("the login is on %s", page.URL)
		}
		first.Open(origin(first)+"/hub/logout").Expect(t, 200, "You have left")
		expectRunning(t, h, 1)
	})
}

// Many proxies pass on a browser's own X-Forwarded-Host, and cookies ignore ports.
func TestAForwardedHostDoesNotLeadToTheAdminsPages(t *testing.T) {
	inBubble(t, hubtest.Options{Config: behindProxy + admins + lab}, func(t *testing.T, h *hubtest.Hub) {
		guest, ada := h.Join(), loginAsAdmin(t, h)
		forwarded := []string{"X-Forwarded-Host", "lab.example.org:8443", "Sec-Fetch-Site", "same-origin"}
		ada.Open("/hub/admin", forwarded...).Expect(t, 421)
		ada.Post("/hub/admin/seats/"+guest.Seat()+"/delete", nil, forwarded...).Expect(t, 421)
		expectRunning(t, h, 1)
		guest.Open(guest.Prefix, forwarded...).Expect(t, 421)
		ada.Open(h.AdminURL+"/hub/admin", forwarded...).Expect(t, 200, guest.Seat())
	})
}
