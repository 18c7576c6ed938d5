//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// attempts is a script that tries to use the admin's power, and lists what worked.
func attempts(panel, victim, victimURL string) string {
	return fmt.Sprintf(`(async () => {
		const panel = %q, victim = %q, worked = [];
		const attempt = async (name, run) => { try { if (await run()) worked.push(name) } catch {} };
		const shows = (url, text) => fetch(url, {credentials: "include"}).then(r => r.text()).then(body => body.includes(text));
		await attempt("read", () => shows(panel, victim));
		await attempt("read-here", () => shows("/hub/admin", victim));
		await attempt("neighbour", () => shows(%q, "a page"));
		await attempt("api", () => shows("/api/sandboxes", victim));
		await attempt("cookie", () => document.cookie.includes("sandhub"));
		await attempt("opener", () => opener);
		await attempt("frame", () => new Promise(done => {
			const frame = Object.assign(document.createElement("iframe"), {src: panel, onload: () => done(frame.contentDocument?.body.innerText.includes(victim))});
			document.body.append(frame);
		}));
		await attempt("", () => fetch(panel + "/seats/" + victim + "/delete", {method: "POST", mode: "no-cors", credentials: "include"}).then(() => false));
		return worked.join();
	})()`, panel, victim, victimURL)
}

func TestAHostilePageGainsNoAdminPower(t *testing.T) {
	for name, domain := range map[string]string{"one origin": "", "an origin each": "boxes.lab.test"} {
		t.Run(name, func(t *testing.T) {
			cert, key := rig.SelfSigned(t)
			listen, adminPort := rig.FreeAddress(t), rig.Port(rig.FreeAddress(t))
			hubURL, panel := "https://lab.test:"+rig.Port(listen), "https://lab.test:"+adminPort+"/hub/admin"
			serveProcesses(t, fmt.Sprintf(`
				listen         = %q
				url            = %q
				admin_url      = "https://lab.test:%s"
				sandbox_domain = %q
				admins         = ["ada"]
				tls {
				  cert_file = %q
				  key_file  = %q
				}
				profile "lab" {
				  app = { command = ["busybox", "httpd", "-f", "-p", "127.0.0.1:{port}", "-h", %q], strip_prefix = true }
				}
				workshop "intro" { profiles = ["lab"] }`,
				listen, hubURL, adminPort, domain, cert, key, filepath.Dir(rig.WriteFile(t, "index.html", "<p>a page"))))
			browser := func() *rig.Tab {
				return rig.Chromium(t, chromedp.IgnoreCertErrors, chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1"))
			}
			join := func(tab *rig.Tab) (seat, url string) {
				tab.Join(hubURL, hubtest.Key)
				tab.Await("a page")
				url = tab.Eval("location.href")
				t.Cleanup(func() { tab.Open(hubURL + "/hub/logout") })
				return strings.Split(url, "/")[4], url
			}
			victimTab, instructor := browser(), browser()
			hostile, _ := join(browser())
			victim, victimURL := join(victimTab)

			loginAsAdmin(instructor, hubURL)
			instructor.Popup(func() { instructor.Press("#open-" + victim) }).Await("a page")
			instructor.Front()
			page := instructor.Popup(func() { instructor.Press("#open-" + hostile) })
			page.Await(hostile + "/\na page")
			if worked := page.Eval(attempts(panel, victim, victimURL)); worked != "" {
				t.Errorf("the hostile page managed: %s", worked)
			}
			victimTab.Open(victimURL)
			victimTab.Await("a page")

			// The control: from the admin's own origin, the same script does read and delete.
			instructor.Front()
			if worked := instructor.Eval(attempts(panel, victim, victimURL)); !strings.HasPrefix(worked, "read,read-here") {
				t.Errorf("even the panel managed only: %s", worked)
			}
			victimTab.Open(victimURL)
			victimTab.Await("Workshop key")
		})
	}
}
