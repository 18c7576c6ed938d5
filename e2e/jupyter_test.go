//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// jupyterFlags only keep it from looking for news and updates, and let it run as the testbed's root.
var jupyterFlags = []string{
	"--allow-root", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
	"--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
}

const kernels = `fetch(location.pathname.replace(/lab.*/, "api/kernels"), {headers: {"X-XSRFToken": document.cookie.match(/_xsrf=([^;]*)/)[1]}}).then(r => r.json())`

func useJupyterLab(t *testing.T, hub *rig.Hub) {
	tab := rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Press(`.jp-LauncherCard[data-category="Notebook"]`)
	// A cell that is run before the page has its kernel is dropped.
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
	env := append([]string{rig.WithPython}, rig.Secrets...)
	useJupyterLab(t, rig.Dev(t, env, append([]string{"--", "jupyterhub-singleuser"}, jupyterFlags...)...))
}

func TestAForgottenJupyterLabTabGoesIdle(t *testing.T) {
	t.Parallel() // it mostly waits
	hub, tab := rig.Local(t, ""), rig.Chromium(t)
	// It reports its activity every few seconds, and its page polls every ten.
	defineWorkshop(t, hub, "class", api.ProfileSpec{
		IdleTimeout: new(25.0),
		App:         &api.App{Command: append([]string{"jupyterhub-singleuser"}, jupyterFlags...), StartPath: new("/lab")},
	}, api.WorkshopSpec{})
	tab.Join(hub.URL, "class")
	tab.Press(`.jp-LauncherCard[data-category="Notebook"]`)
	tab.AwaitScript(kernels+`.then(([kernel]) => kernel.connections > 0 && kernel.execution_state)`, "idle")
	tab.Eval(`performance.clearResourceTimings()`)
	rig.Eventually(t, func() error {
		if s := hub.Sandboxes()[0]; s.Reason == nil || s.Reason.Cause != "idle" {
			return fmt.Errorf("it is %s, after these requests:\n%s", s.State, tab.Eval(`performance.getEntriesByType("resource").map(r => r.name).join("\n")`))
		}
		return nil
	})
}

func TestJupyterLabRunsUnmodifiedOnNomadWithNoEgress(t *testing.T) {
	command := `"jupyterhub-singleuser"`
	for _, flag := range jupyterFlags {
		command += fmt.Sprintf(", %q", flag)
	}
	useJupyterLab(t, rig.OnNomad(t, `
		profile "lab" {
		  image       = "`+rig.PythonImage(t)+`"
		  cpu         = 2
		  cpu_reserve = "100m"
		  egress      = ["none"]
		  app         = { command = [`+command+`], start_path = "/lab" }
		}
		workshop "intro" { profiles = ["lab"] }`))
}
