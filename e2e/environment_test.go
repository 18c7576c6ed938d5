//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func localIndex(t *testing.T) (*rig.Index, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	index := rig.NewIndex(t, listener)
	return index, fmt.Sprintf("package_index = %q\n", index.URL)
}

func installs(hub *rig.Hub) int { return hub.Count("owner=install-") / 2 } // its start and its end

func TestASetOfPackagesIsInstalledOnce(t *testing.T) {
	index, config := localIndex(t)
	hub := rig.Local(t, config)
	ctx, wanted := t.Context(), api.JobSpec{Code: "import greeting; print(greeting.text)", Packages: []string{"greeting<2"}}

	// The hub dies in the middle of the first install.
	reached := make(chan struct{})
	once := sync.OnceFunc(func() { close(reached) })
	index.Stall.Store(new(func(r *http.Request) {
		once()
		<-r.Context().Done()
	}))
	first, _ := hub.API.SubmitJob(ctx, wanted)
	<-reached
	index.Stall.Store(nil)
	hub.Crash()

	var asking sync.WaitGroup
	for i := range 10 {
		asking.Go(func() {
			id := fmt.Sprint("n", i)
			notebook(t, hub.API, id, api.NotebookSpec{Packages: &[]string{[]string{"Greeting < 2", "greeting<2"}[i%2]}})
			expectText(t, rig.Cell(t, hub.API, id, wanted.Code), "hello one!")
		})
	}
	asking.Wait()
	if job, err := hub.API.Job(ctx, first.ID, 60e9); err != nil || job.Output != "hello one!\n" || installs(hub) != 2 {
		t.Errorf("after %d installs, with the interrupted one, got %+v, %v", installs(hub), job, err)
	}
	expectText(t, runJob(t, hub.API, api.JobSpec{Command: []string{"printenv", "PATH"}, Notebook: "n0"}).Output, "/files/bin:")
	n := notebook(t, hub.API, "n0", api.NotebookSpec{Packages: &[]string{"nowhere"}})
	expectText(t, n.Lock+*n.Drift, "greeting==1.0\npunctuation==1.0", "packages from greeting<2 to nowhere")
	_, err := hub.API.RestartKernel(ctx, "n0")
	expectText(t, fmt.Sprint(err), "could not be installed", "nowhere")
}

func TestThePoolIsKeyedByPackagesAndNotForWorkspaces(t *testing.T) {
	_, config := localIndex(t)
	hub := rig.Local(t, config)
	putProfile(t, hub, "lab", api.ProfileSpec{WarmPoolSize: new(int64(1))})
	getsPooled := func(id string, spec api.NotebookSpec, code string) bool {
		t.Helper()
		ready := hub.AwaitPool(1)[0].ID
		notebook(t, hub.API, id, spec)
		rig.Cell(t, hub.API, id, code)
		return notebook(t, hub.API, id, spec).Sandbox == ready
	}
	with := api.NotebookSpec{Packages: &[]string{"greeting"}}
	got := []bool{
		getsPooled("plain", api.NotebookSpec{}, "1"),
		getsPooled("own", api.NotebookSpec{Workspace: new(true)}, "open('kept', 'w').write('still here')"),
		getsPooled("first", with, "import greeting"),
		getsPooled("second", with, "import greeting"),
	}
	if want := []bool{true, false, false, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	rig.Cell(t, hub.API, "own", "with open('huge', 'w') as f: f.truncate(257 << 20)")
	_, _ = hub.API.RestartKernel(t.Context(), "own")
	expectText(t, rig.Cell(t, hub.API, "own", "open('kept').read()"), "still here", "huge: larger than 256 MiB")
}

func TestStockJupyterLabDrawsAPlotOnNomadThroughTheGateway(t *testing.T) {
	beyond := rig.Outside(t)
	listed, unlisted := rig.ListenIn(t, beyond, "10.81.0.2:0"), rig.ListenIn(t, beyond, "10.81.0.3:0")
	index := rig.NewIndex(t, listed)
	hub := rig.OnNomad(t, fmt.Sprintf(`
		admins        = ["ada"]
		default_image = %q
		package_index = %q
		spend_limit   = 0
		profile "small" {
		  cpu         = 2
		  cpu_reserve = "100m"
		}`, rig.PythonImage(t), index.URL))
	ada := hub.User("ada")

	// The installer reaches the index, and nothing else.
	reaches := sync.OnceValue(func() string {
		installer := hub.Sandboxes()[0].ID
		return rig.Run(t, "docker", "exec", rig.Container(t, installer), "python3", "-c", `import socket, sys
for a in sys.argv[1:]: s = socket.socket(); s.settimeout(2); print(s.connect_ex((a.split(":")[0], int(a.split(":")[1]))) == 0)`,
			listed.Addr().String(), unlisted.Addr().String())
	})
	index.Stall.Store(new(func(*http.Request) { reaches() }))

	address := rig.FreeAddress(t)
	lab := rig.Start(t, []string{rig.WithPython, "HOME=" + t.TempDir(), "JUPYTER_GATEWAY_AUTH_TOKEN=" + ada.Token, "KERNEL_NOTEBOOK=plot", "KERNEL_PACKAGES=greeting"},
		append([]string{rig.Python + "/bin/jupyter-lab", "--gateway-url", hub.URL + "/api/compute/gateway", "--no-browser",
			"--ip", "127.0.0.1", "--port", rig.Port(address), "--IdentityProvider.token=", "--ServerApp.root_dir", t.TempDir()}, jupyterFlags...)...)
	lab.AwaitOutput("is running at")
	tab := rig.Chromium(t)
	tab.Open("http://" + address + "/lab")
	tab.Await("small (2 CPU, 1Gi)")
	tab.Press(`.jp-LauncherCard[data-category="Notebook"]`)
	tab.Click(".jp-Notebook .cm-content")
	tab.Await("small (2 CPU, 1Gi) | Idle") // a cell that is run before that is dropped
	tab.Enter(`import greeting, os, matplotlib.pyplot as plt; plt.plot([1, 4, 2]); print(greeting.text, os.uname().release)`, chromedp.ModifierShift)
	tab.Await("hello two! 4.4.0")
	tab.AwaitScript(`document.querySelector(".jp-RenderedImage img").naturalWidth > 100`, "true")
	tab.Screenshot("gateway")
	if got := reaches(); got != "True\nFalse" {
		t.Errorf("the installer reaches the index and another address: %q", got)
	}

	expectEnvironmentAfterACrash(t, hub, ada, "plot")

	loginAsAdmin(tab, hub.URL)
	tab.Await("ada in plot")
	tab.CheckLayout("admin-kernels")
	tab.Click(`a[href$="/usage"]`)
	tab.Await("over the spend_limit")
	tab.CheckLayout("admin-usage")
}

// expectEnvironmentAfterACrash takes a notebook whose kernel has imported greeting and os.
func expectEnvironmentAfterACrash(t *testing.T, hub *rig.Hub, user *api.Client, id string) {
	n := notebook(t, user, id, api.NotebookSpec{})
	t.Cleanup(func() { _ = os.RemoveAll(filepath.Dir(envstore.NodeRoot.Files(n.Environment))) })
	hub.Crash()
	expectText(t, rig.Cell(t, user, id, `[m.split()[3][:2] for m in open("/proc/mounts") if os.path.dirname(greeting.__file__) in m]`), "['ro']")
	job := runJob(t, user, api.JobSpec{Code: "import greeting, sys; print(greeting.text, sys.stdin.read())", Inputs: []byte("[1]"), Notebook: id})
	if job.Output != "hello two! [1]\n" || *job.ExitCode != 0 || installs(hub) != 1 {
		t.Errorf("after %d installs, got %+v", installs(hub), job)
	}
}
