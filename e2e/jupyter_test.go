//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sandhub/sandhub/internal/hubtest"
	"github.com/sandhub/sandhub/internal/rig"
)

var jupyter = filepath.Join(os.Getenv("TESTBED_TOOLS"), "jupyter")

// jupyterFlags only keep it from looking for news and updates, and let it run as the testbed's root.
var jupyterFlags = []string{
	"--allow-root", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
	"--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
}

func useJupyterLab(t *testing.T, hub *rig.Hub) {
	tab := rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Press(`.jp-LauncherCard[data-category="Notebook"]`)
	// A cell that is run before the page has its kernel is dropped.
	const kernels = `fetch(location.pathname.replace(/lab.*/, "api/kernels"), {headers: {"X-XSRFToken": document.cookie.match(/_xsrf=([^;]*)/)[1]}}).then(r => r.json())`
	tab.AwaitScript(kernels+`.then(([kernel]) => kernel.connections > 0 && kernel.execution_state)`, "idle")
	tab.Click(".jp-Notebook .cm-content")
	tab.Enter(`import os; print(os.environ["JUPYTERHUB_USER"][:6], 6 * 7)`, chromedp.ModifierShift)
	tab.Await("guest- 42")
	tab.Screenshot("jupyterlab")

	tab.Click(".lm-MenuBar-item")
	tab.Await("Log Out")
	tab.Do(chromedp.KeyEvent(kb.ArrowUp))
	tab.AwaitScript(`document.querySelector(".lm-Menu .lm-mod-active").innerText`, "Log Out")
	tab.Enter("")
	tab.Await("You have left")
	rig.Eventually(t, func() error {
		if left := hub.Sandboxes(); len(left) > 0 {
			return fmt.Errorf("left: %+v", left)
		}
		return nil
	})
}

func TestJupyterLabRunsUnmodifiedUnderDev(t *testing.T) {
	env := append([]string{"PATH=" + jupyter + "/bin:" + os.Getenv("PATH")}, rig.Secrets...)
	useJupyterLab(t, rig.Dev(t, env, append([]string{"--", "jupyterhub-singleuser"}, jupyterFlags...)...))
}

func TestJupyterLabRunsUnmodifiedOnNomadWithNoEgress(t *testing.T) {
	// busybox, this machine's C library, and conda's folder where it expects to be.
	rig.Run(t, "sh", "-ec", `
		cp -a "$TESTBED_DIR/image/." "$1"; mkdir -p "$1${0%/*}"; chmod 755 "$1"
		for lib in c m dl rt util pthread resolv; do cp -L --parents /lib*/ld-linux* /lib/*-linux-gnu/lib$lib.so.* "$1"; done
		tar -c --exclude=include --exclude='*.a' --exclude='*.map' -C "$1" . -C / "${0#/}" |
			docker import --change "ENV PATH=$0/bin:/bin" - testbed/jupyter`, jupyter, t.TempDir())
	t.Cleanup(func() { rig.Run(t, "docker", "rmi", "--force", "testbed/jupyter") })
	command := `"jupyterhub-singleuser"`
	for _, flag := range jupyterFlags {
		command += fmt.Sprintf(", %q", flag)
	}
	useJupyterLab(t, rig.OnNomad(t, `
		profile "lab" {
		  image       = "testbed/jupyter"
		  cpu         = 2
		  cpu_reserve = "100m"
		  egress      = ["none"]
		  app         = { command = [`+command+`], start_path = "/lab" }
		}
		workshop "intro" { profiles = ["lab"] }`))
}
