//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// defineWorkshop makes one that is named for its key, with a plain profile of that name unless it lists others.
func defineWorkshop(t *testing.T, hub *rig.Hub, key string, p api.ProfileSpec, w api.WorkshopSpec) {
	t.Helper()
	if w.Key = &key; w.Profiles == nil {
		w.Profiles = []string{key}
	}
	_, errProfile := hub.API.PutProfile(t.Context(), key, p)
	if _, err := hub.API.PutWorkshop(t.Context(), key, w); err != nil || errProfile != nil {
		t.Fatal(err, errProfile)
	}
}

func expectNoText(t *testing.T, tab *rig.Tab, unwanted string) {
	t.Helper()
	if text := tab.Eval("document.body.innerText"); strings.Contains(text, unwanted) {
		t.Errorf("the page shows %q:\n%s", unwanted, text)
	}
}

func TestLogoutLeavesNothingForTheNextPerson(t *testing.T) {
	hub, tab := rig.Local(t, ""), rig.Chromium(t)
	defineWorkshop(t, hub, "class", api.ProfileSpec{Tools: []string{"terminal"}, App: &api.App{
		Command: []string{"sh", "-c", "echo an app >index.html; exec busybox httpd -f -p 127.0.0.1:{port}"}, StripPrefix: new(true),
	}}, api.WorkshopSpec{})
	const stored = `indexedDB.databases().then(all => "<" + (localStorage.note ?? "") + (document.cookie.match(/note=\w+/) ?? "") + all.map(db => db.name) + ">")`
	tab.Join(hub.URL, "class")
	tab.Await("an app")
	terminal := tab.NewTab(strings.Replace(tab.Eval("location.href"), "/user/", "/tools/", 1))
	terminal.Shell("echo private$((1+1)) | tee notes.txt", "private2")
	tab.Front()
	tab.Eval(`(localStorage.note = "a", document.cookie = "note=b; path=/", indexedDB.open("c").onsuccess = e => e.target.result.close())`)
	tab.AwaitScript(stored, "<anote=bc>")
	tab.Open(tab.Eval("location.href") + "notes.txt")
	tab.Await("private2")

	tab.Open(hub.URL + "/hub/home")
	tab.Press("#end")
	tab.Await("You have left")
	tab.Eval("(window.stale = true, history.go(-2))")
	tab.AwaitScript("!window.stale && document.body.innerText", "Workshop key")
	terminal.Front()
	terminal.Await("Workshop key")
	expectNoText(t, terminal, "private2")

	tab.Front()
	tab.Join(hub.URL, "class")
	tab.Await("an app")
	tab.AwaitScript(stored, "<>")
}

func TestAnIdleStopIsAnnouncedAndExplained(t *testing.T) {
	t.Parallel() // it mostly waits
	hub, tab := rig.Local(t, ""), rig.Chromium(t)
	defineWorkshop(t, hub, "class", api.ProfileSpec{IdleTimeout: new(20.0)}, api.WorkshopSpec{})
	tab.Join(hub.URL, "class")
	tab.Shell("echo mine$((1+1))", "mine2")
	tab.Await("Unless you use it")
	tab.Press("#stay")
	tab.AwaitScript("idle.hidden", "true")
	tab.Await("Unless you use it")
	tab.Screenshot("desk-idle")
	tab.Await("Your files have been deleted")
	tab.Await("mine2")
	expectNoText(t, tab, "shell has exited")
	tab.CheckLayout("desk-ended")
	defineWorkshop(t, hub, "class", api.ProfileSpec{IdleTimeout: new(9000.0)}, api.WorkshopSpec{})
	tab.Click("#again button")
	tab.AwaitScript("ended.hidden", "true")
	tab.Shell("echo =$((6*7))", "=42")
	tab.Click("#home")
	tab.Await("idle_timeout\t2 h 30 min")
	tab.Await("do nothing for 2 h 30 min")
}

func TestAPageFollowsTheEndOfItsWorkshopAndLeadsToAnother(t *testing.T) {
	t.Parallel() // it mostly waits
	hub, tab := rig.Local(t, ""), rig.Chromium(t)
	closeIn := func(d time.Duration) {
		defineWorkshop(t, hub, "morning", api.ProfileSpec{}, api.WorkshopSpec{ClosesAt: new(time.Now().Add(d))})
	}
	defineWorkshop(t, hub, "morning", api.ProfileSpec{}, api.WorkshopSpec{})
	defineWorkshop(t, hub, "noon", api.ProfileSpec{}, api.WorkshopSpec{})
	defineWorkshop(t, hub, "evening", api.ProfileSpec{}, api.WorkshopSpec{})
	tab.Join(hub.URL, "morning")
	tab.Shell("echo =$((6*7))", "=42")
	closeIn(9*time.Minute + 50*time.Second)
	tab.Await("(in 10 min)")
	closeIn(2 * time.Second)
	tab.Await("Your files have been deleted")
	expectNoText(t, tab, "Start again")
	tab.Click("#home")
	tab.Await("Profile morning")
	expectNoText(t, tab, "Start again")
	tab.CheckLayout("home-over")
	tab.Click(`.button[href$="/hub/login"]`)
	tab.AwaitScript(`document.activeElement.id`, "key")
	tab.Enter("noon")
	tab.Shell("echo =$((6*8))", "=48")

	tab.Open(hub.URL + "/hub/login#key=evening") // its QR code
	tab.AwaitScript(`document.activeElement.value`, "evening")
	tab.Enter("")
	tab.Await("Joining ends your sandbox in noon")
	tab.CheckLayout("login-leave")
	tab.Click("#leave")
	tab.Press("#home")
	tab.Await("in evening")
}

func TestNobodyLosesTheirPlaceByACrashOrByLookingAtTheirSeat(t *testing.T) {
	t.Parallel() // it mostly waits
	hub, crashed, waiting := rig.Local(t, ""), rig.Chromium(t), rig.Chromium(t)
	defineWorkshop(t, hub, "class", api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(1))})
	crashed.Join(hub.URL, "class")
	crashed.Shell("echo =$((6*7))", "=42")
	waiting.Join(hub.URL, "class")
	waiting.Await("1st in line")
	waiting.Click(`a[href$="/hub/home"]`)
	waiting.Await("queued")
	patience := time.After(35 * time.Second) // for one who has left, it is 30

	for _, box := range hub.Children("sh") {
		_ = syscall.Kill(box, syscall.SIGKILL)
	}
	crashed.Await("your place in the room is held")
	crashed.Click("#again button")
	crashed.AwaitScript("ended.hidden", "true")
	crashed.Shell("echo =$((6*8))", "=48")

	<-patience
	waiting.Await("queued")
	crashed.Open(hub.URL + "/hub/logout")
	waiting.Await("running")
}

func TestRestartAndEndAskFirst(t *testing.T) {
	hub, tab := rig.Local(t, plainLab), rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Shell("echo mine$((1+1)) | tee file", "mine2")
	tab.Click("#home")
	for _, button := range []string{"#restart", "#end"} {
		expectText(t, tab.Decline(func() { tab.Press(button) }), "files will be deleted")
	}
	tab.Click(".button.primary")
	tab.Shell("tr a-z A-Z <file", "MINE2")
}

func TestWithAnAccountLogoutAsksAndAnEarlierBrowserIsShutOut(t *testing.T) {
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = provider.Shutdown() }()
	t.Setenv("SANDHUB_OIDC_CLIENT_SECRET", provider.ClientSecret)
	hub := rig.Local(t, plainLab+fmt.Sprintf("oidc {\nissuer = %q\nclient_id = %q\nscopes = [\"email\"]\nworkshop = \"intro\"\n}", provider.Issuer(), provider.ClientID))
	signIn := func(tab *rig.Tab) {
		tab.Open(hub.URL)
		tab.Click("#sign-in")
	}
	library, laptop := rig.Chromium(t), rig.Chromium(t)
	signIn(library)
	library.Shell("echo private$((1+1))", "private2")
	signIn(laptop)
	laptop.Await("private2")
	library.Await("no longer has a seat")
	expectNoText(t, library, "private2")

	laptop.Open(hub.URL + "/hub/logout")
	laptop.Await("Your files will be lost")
	laptop.CheckLayout("logout-account")
	laptop.Click("#keep")
	laptop.Await("You have logged out")
	signIn(laptop)
	laptop.Await("private2")
}

func TestTheWayInForgetsNothing(t *testing.T) {
	t.Parallel() // it mostly waits
	hub, tab := rig.Local(t, "profile \"small\" {}\nprofile \"large\" {}"), rig.Chromium(t)
	w := api.WorkshopSpec{Profiles: []string{"class", "small", "large"}, OpensAt: new(time.Now().Add(time.Hour))}
	defineWorkshop(t, hub, "class", api.ProfileSpec{}, w)
	tab.Join(hub.URL, "cla")
	tab.Await("not the key")
	tab.AwaitScript(`document.activeElement.selectionStart`, "3")
	tab.Enter("ss")
	tab.Await("has not opened yet")

	w.OpensAt = new(time.Now().Add(6 * time.Second))
	defineWorkshop(t, hub, "class", api.ProfileSpec{}, w)
	tab.Open(hub.URL)
	tab.Await("has not opened yet")
	hub.Stop(syscall.SIGKILL)
	tab.AwaitScript(`performance.getEntriesByType("resource").some(r => r.name.endsWith("/health"))`, "true")
	tab.Await("has not opened yet")
	hub.Resume()
	tab.Await("Choose your sandbox")

	w.Profiles = w.Profiles[:2]
	defineWorkshop(t, hub, "class", api.ProfileSpec{}, w)
	tab.Click(`[value="large"]`)
	tab.Await("not on offer any more")
	tab.CheckLayout("choose-withdrawn")
	tab.Click(`[value="small"]`)
	tab.Shell("echo =$((6*7))", "=42")
}

func TestHomeLetsALinkFinishThoughTheSandboxChanges(t *testing.T) {
	hub, tab := rig.Local(t, plainLab), rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Shell("echo up$((1+1))", "up2")
	tab.Click("#home")
	tab.Await("Open your sandbox")
	sandbox := hub.Sandboxes()[0]
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			if _, err := hub.API.StopSandbox(t.Context(), sandbox.ID); err != nil {
				t.Error(err)
			}
			time.Sleep(500 * time.Millisecond) // for the page to hear of it
			_, _ = w.Write([]byte("arrived"))
		}
	}))
	defer slow.Close()
	tab.Eval(`setTimeout(() => location.assign("` + slow.URL + `"))`)
	tab.Await("arrived")
}
