//go:build e2e

package e2e

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func loginAsAdmin(tab *rig.Tab, hubURL string) {
	tab.Open(hubURL)
	tab.Click(`a[href$="?admin"]`)
	tab.AwaitScript(`document.activeElement.id`, "username")
	tab.CheckLayout("admin-login")
	tab.Eval(`(username.value = "ada", key.focus())`)
	tab.Enter(hubtest.AdminKey)
	tab.Await("Recent failures")
}

func TestAnInstructorRunsAWorkshop(t *testing.T) {
	const image = "testbed/course"
	rig.Run(t, "docker", "tag", rig.Image, image)
	hub := rig.OnNomad(t, `admins = ["ada"]`)
	define := func(w api.WorkshopSpec) {
		t.Helper()
		small := api.ProfileSpec{Image: new(image), CPUReserve: new("50m"), Memory: new("128Mi"), WarmPoolSize: new(int64(1)), Hidden: []string{"pids"}}
		broken := api.ProfileSpec{Image: new(rig.Image), CPUReserve: new("50m"), App: &api.App{Command: []string{"sh", "-c", "echo no licence; exit 3"}}}
		w.Key, w.Profiles = new(hubtest.Key), []string{"small", "broken"}
		_, errSmall := hub.API.PutProfile(t.Context(), "small", small)
		_, errBroken := hub.API.PutProfile(t.Context(), "broken", broken)
		if _, err := hub.API.PutWorkshop(t.Context(), "intro", w); err != nil || errSmall != nil || errBroken != nil {
			t.Fatal(err, errSmall, errBroken)
		}
	}
	join := func(profile string) *hubtest.Browser {
		b := hub.Browser()
		b.Login(hubtest.Key)
		b.Prefix = b.Post("/hub/join", url.Values{"profile": {profile}}).URL.Path
		return b
	}
	define(api.WorkshopSpec{OpensAt: new(time.Now().Add(time.Hour))})

	instructor, student := rig.Chromium(t), rig.Chromium(t)
	loginAsAdmin(instructor, hub.URL)
	instructor.Await("allow_shared_kernel is on")
	instructor.Await("1 of 1 ready")
	instructor.Press("#slide-intro")
	instructor.Await(hubtest.Key)
	instructor.CheckLayout("slide")
	instructor.Eval(`history.back()`)

	student.Open(hub.URL + "/hub/login#key=" + hubtest.Key) // as the QR code has it
	student.AwaitScript(`key.value`, hubtest.Key)
	student.Enter("")
	student.Await("has not opened yet")
	student.CheckLayout("early")
	define(api.WorkshopSpec{OpensAt: new(time.Now().Add(3 * time.Second)), ClosesAt: new(time.Now().Add(10 * time.Minute)), Seats: new(int64(3))})
	student.Eval(`location.reload()`)
	student.Await("Choose your sandbox")
	student.CheckLayout("choose")
	warm := hub.AwaitPool(1)[0]
	student.Press(`[value="small"]`)
	student.Shell("echo my work >notes; echo $((6*7))", "42")
	student.Await(warm.Owner)
	student.Await("(in 10 min)")
	student.CheckLayout("terminal-ending")

	join("broken").Await().Expect(t, 424)
	second := join("small")
	second.Await()
	join("small").Await()
	waiting := join("small")
	instructor.Await("1\nin line")
	instructor.Await("exited with status 3")
	instructor.Await(" Mi")

	// A tag that moves is drift.
	container := rig.Run(t, "docker", "create", "--network", "none", "--label", "edition=2", rig.Image, "sh")
	rig.Run(t, "docker", "commit", container, image)
	rig.Run(t, "docker", "rm", container)
	waiting.Open(waiting.Prefix)
	instructor.Await("3\ndrifted")
	instructor.CheckLayout("admin")
	student.Press("#home")
	student.Await("The profile has changed")
	student.CheckLayout("home-ending")

	visit := instructor.Popup(func() { instructor.Press("#open-" + warm.Owner) })
	visit.Shell("cat notes", "my work")
	instructor.Front()
	instructor.Press("#delete-" + second.Seat())
	waiting.Await().Expect(t, 200)
	instructor.Press("#restart-drifted")
	instructor.Await("Everybody keeps their seat")
	instructor.CheckLayout("admin-drifted")
	instructor.Press("#confirm")
	instructor.Await("0\ndrifted")
	student.AwaitScript(`document.getElementById("seat").dataset.sandbox != "`+warm.ID+`" && document.getElementById("seat").dataset.state`, "running")
	student.Open(hub.URL)
	student.Shell("cat notes", "No such file")
	instructor.Press(`a[href$="audit"]`)
	instructor.Await("which had drifted")
	instructor.CheckLayout("admin-audit")
}

func TestWorkCanBeDownloadedBeforeTimeRunsOut(t *testing.T) {
	hub := rig.OnNomad(t, labWith(`max_lifetime = "1h"
		app = { command = ["sh", "-c", "mkdir sub; echo mine >sub/notes; exec serve :{port} /www"], strip_prefix = true }`))
	b := hub.Browser()
	b.Login(hubtest.Key)
	b.Await().Expect(t, 200)
	b.Open("/hub/home").Expect(t, 200, "Your sandbox ends at", "/hub/download")
	hub.Browser().Do("GET", "/hub/download", "").Expect(t, 401)

	unzipped, err := gzip.NewReader(strings.NewReader(b.Open("/hub/download").Expect(t, 200).Body))
	if err != nil {
		t.Fatal(err)
	}
	files, archive := map[string]string{}, tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		files[header.Name] = string(content)
	}
	if files["./sub/notes"] != "mine\n" {
		t.Errorf("got %q", files)
	}
}

func TestAnIdleSandboxComesBackAtTheSameURL(t *testing.T) {
	hub := rig.OnNomad(t, labWith("idle_timeout = 8\n"+rig.WebApp))
	tab := rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Await("hello")
	first := hub.Sandboxes()[0]
	tab.Eval(`history.replaceState(null, "", "?a=1#course=intro")`)
	expectGone(t, first)
	tab.Eval(`(document.body.innerText = "stale", location.reload())`)
	tab.Await("Your files have been deleted")
	tab.CheckLayout("replaced")
	tab.Click("#onward")
	tab.Await(fmt.Sprintf("/user/%s/?a=1#course=intro\nhello", first.Owner))
	if now := hub.Sandboxes()[0]; now.ID == first.ID {
		t.Errorf("got %+v", now)
	}
}

func TestTheLoginPageTestsAWebsocket(t *testing.T) {
	hub := rig.Dev(t, rig.Secrets)
	target, _ := url.Parse(hub.URL)
	venue := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Upgrade")
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer venue.Close()
	tab := rig.Chromium(t)
	tab.Open(hub.URL)
	tab.AwaitScript(`document.getElementById("no-websockets").outerHTML`, `hidden="" data-checked="works"`)
	tab.Open(venue.URL)
	tab.Await("This network blocks websockets")
	tab.CheckLayout("login-no-websockets")
}
