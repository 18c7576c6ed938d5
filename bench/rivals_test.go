//go:build e2e

package bench

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// A rival is a running hub of either make, with the trivial app as a local process.
type rival struct {
	url       string
	firstPage time.Duration
	memoryMiB func(field string) float64 // of the hub and its proxy
	stop      func()

	// helpersMiB is the anonymous memory of what stands between the hub and its apps. JupyterHub has none.
	helpersMiB func() float64

	// prepare opens the login page in a new browser. enter submits it, and
	// returns when the app has answered.
	prepare func() (browser *hubtest.Browser, enter func())

	// readAPI is a small GET with an ordinary user's token. The hubs have no route in common.
	readAPI func() load
}

func trivialApp(b *testing.B) string {
	app := filepath.Join(b.TempDir(), "app")
	rig.Run(b, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", app, rig.Path("bench/app"))
	return app
}

// imageWith returns the testbed's image, with the trivial app as /app.
func imageWith(b *testing.B, app string) string {
	const image = "testbed/trivial:1"
	rig.Run(b, "sh", "-ec", `chmod 755 "$0"; tar -c -C "$TESTBED_DIR/image" . -C "$0" app | docker import --change "ENV PATH=/bin" - "$1"`, filepath.Dir(app), image)
	return image
}

// untilFirstPage returns the time from starting a program to its login page.
func untilFirstPage(b *testing.B, hubURL string, start func()) time.Duration {
	began := time.Now()
	for start(); time.Since(began) < time.Minute; time.Sleep(max(time.Millisecond, time.Since(began)/100)) {
		if resp, err := http.Get(hubURL + "/hub/login"); err == nil {
			if _ = resp.Body.Close(); resp.StatusCode == http.StatusOK {
				return time.Since(began)
			}
		}
	}
	b.Fatalf("%s has no login page", hubURL)
	return 0
}

func localWorkshop(app string) string {
	return strings.Replace(workshop(hubtest.Key, 0), rig.WebApp, fmt.Sprintf(`app = { command = [%q, "127.0.0.1:{port}"] }`, app), 1)
}

func startSandhub(b *testing.B, app string) rival {
	address := rig.FreeAddress(b)
	config := rig.WriteFile(b, "hub.hcl", fmt.Sprintf("listen = %q\ndata_dir = %q\nadmin_url = \"http://admin.localhost:%s\"\n%s",
		address, b.TempDir(), rig.Port(address), localWorkshop(app)))
	r := rival{url: "http://" + address}
	var process *rig.Process
	r.firstPage = untilFirstPage(b, r.url, func() { process = rig.Start(b, rig.Secrets, rig.Path("bin/sandhub"), "serve", "--config", config) })
	hub := rig.Serve(b, address, process)
	r.memoryMiB = hub.MemoryMiB
	r.helpersMiB = func() float64 { return helpersMiB(b, process) }
	r.stop = func() {
		hub.StopSandboxes()
		hub.Stop(syscall.SIGTERM)
	}
	r.prepare = prepareAt(b, hub)
	r.readAPI = func() load {
		return load{r.url + "/api/compute/profiles", "Authorization: Bearer " + hub.User("ada").Token}
	}
	return r
}

// helpersMiB adds up the process runner's two shells and one dd for each sandbox.
func helpersMiB(b *testing.B, hub *rig.Process) (total float64) {
	var shells []string
	for _, pid := range hub.Children("sh") {
		shells = append(shells, strconv.Itoa(pid))
	}
	relays := rig.Run(b, "pgrep", "--parent", strings.Join(shells, ","), "--exact", "dd")
	for _, pid := range append(shells, strings.Fields(relays)...) {
		total += rig.MemoryMiB(pid, "RssAnon:")
	}
	return total
}

func prepareAt(b *testing.B, hub *rig.Hub) func() (*hubtest.Browser, func()) {
	return func() (*hubtest.Browser, func()) {
		browser := hub.Browser()
		browser.Open("/hub/login")
		return browser, func() { login(b, browser, hubtest.Key) }
	}
}

const jupyterHubConfig = `
c.JupyterHub.bind_url = "http://%s"
c.JupyterHub.hub_bind_url = "http://%s"
c.ConfigurableHTTPProxy.api_url = "http://%s"
c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allow_all = True
c.JupyterHub.api_tokens = {%q: "user1"}
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = %q
c.Spawner.cmd = [%q]
c.Spawner.ip = "127.0.0.1"
`

func startJupyterHub(b *testing.B, app string) rival {
	address, hubAddress, dir := rig.FreeAddress(b), rig.FreeAddress(b), b.TempDir()
	programs := filepath.Join(os.Getenv("TESTBED_TOOLS"), "jupyterhub", "bin")
	config := rig.WriteFile(b, "config.py", fmt.Sprintf(jupyterHubConfig, address, hubAddress, rig.FreeAddress(b), hubtest.Token, dir+"/{username}", app))
	r := rival{url: "http://" + address}
	var process *rig.Process
	r.firstPage = untilFirstPage(b, r.url, func() {
		process = rig.Start(b, []string{"PATH=" + programs + ":" + os.Getenv("PATH")}, "env", "--chdir", dir, "jupyterhub", "--config", config)
	})
	r.memoryMiB = func(field string) float64 {
		proxy := strings.TrimSpace(string(must(os.ReadFile(dir + "/jupyterhub-proxy.pid"))))
		return process.MemoryMiB(field) + rig.MemoryMiB(proxy, field)
	}
	r.stop = func() { process.Stop(syscall.SIGTERM) }
	r.readAPI = func() load {
		return load{"http://" + hubAddress + "/hub/api/user", "Authorization: token " + hubtest.Token}
	}
	var users atomic.Int32
	r.prepare = func() (*hubtest.Browser, func()) {
		browser, user := hubtest.NewBrowser(b, r.url), fmt.Sprint("user", users.Add(1))
		browser.Prefix = "/user/" + user + "/"
		browser.Open("/hub/login")
		xsrf := func() string { return cookies(browser, r.url+"/hub/")["_xsrf"] }
		return browser, func() {
			page := browser.Post("/hub/login", url.Values{"username": {user}, "password": {"any"}, "_xsrf": {xsrf()}})
			for page.Body != "hello" {
				page.Expect(b, 200)
				browser.Do("GET", "/hub/api/users/"+user+"/server/progress", "", "X-XSRFToken", xsrf()).Expect(b, 200)
				page = browser.Open("/hub/spawn-pending/" + user)
			}
		}
	}
	return r
}

func cookies(browser *hubtest.Browser, at string) map[string]string {
	all := map[string]string{}
	for _, cookie := range browser.Client.Jar.Cookies(must(url.Parse(at))) {
		all[cookie.Name] = cookie.Value
	}
	return all
}

func (r rival) join() *hubtest.Browser {
	browser, enter := r.prepare()
	enter()
	return browser
}
