//go:build e2e

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const plainLab = "profile \"lab\" {}\nworkshop \"intro\" { profiles = [\"lab\"] }\n"

func reload(tab *rig.Tab) {
	tab.Eval(`(window.stale = true, setTimeout(() => location.reload()))`)
	tab.AwaitScript(`!window.stale && document.readyState`, "complete")
}

// awaitConnection waits until no note covers the terminal.
func awaitConnection(tab *rig.Tab) {
	tab.AwaitScript(`document.getElementById("closed").hidden`, "true")
}

func TestABuildAndItsDevServerOutliveAReloadTheHubAndTheNodeAgent(t *testing.T) {
	hub := rig.OnNomad(t, labWith(`cpu_reserve = "50m"`))
	tab := rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Shell(`serve 127.0.0.1:3000 /www & echo begun$((1+1)); while read -r step; do echo "built $((built += 1)): $step"; done`, "begun2")
	tab.Shell("first", "built 1: first")
	reload(tab)
	tab.Await("built 1: first")
	tab.Shell("second", "built 2: second")

	for _, program := range []*rig.Process{hub.Process, hub.Agent} {
		program.Stop(syscall.SIGKILL)
		tab.Await("Reconnecting")
		tab.Screenshot("terminal-reconnecting")
		program.Resume()
		awaitConnection(tab)
	}
	tab.Shell("third", "built 3: third")
	if text := tab.Eval("document.body.innerText"); strings.Count(text, "first") != 2 {
		t.Errorf("the screen has lost a line, or has it twice:\n%s", text)
	}

	tab.Click("#ports-tab")
	tab.Await("3000\nserve")
	tab.CheckLayout("ports")
	tab.Popup(func() { tab.Click("#listeners .open") }).Await("/port/3000/\nhello")
}

func TestCtrlCWorksWhenNoProcessIsToBeHad(t *testing.T) {
	hub, tab := rig.OnNomad(t, labWith("cpu_reserve = \"50m\"\npids = 32")), rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Shell(`PS1='ready$? '; sh -c 'command eval "while :; do sleep 1000 & done"; echo full$((1+1)); read -r never'`, "full2")
	tab.Key("c", chromedp.ModifierCtrl)
	tab.Await("ready130")
}

func TestVimComesBackAfterTheWifiDropsAndAfterAReload(t *testing.T) {
	t.Parallel() // it mostly waits
	wifi, tab := rig.Local(t, plainLab).Wifi(), rig.Chromium(t)
	tab.Join(wifi.URL, hubtest.Key)
	tab.Shell(`echo earlier$((1+1)); seq -f 'line %g of the file' 9999 >file; vim -N -u NONE file`, "line 1 of the file")
	// This outwrites what is kept of a full screen.
	tab.Enter(`:for i in range(400) | execute "normal! \<C-F>" | redraw! | endfor | normal! ggiedited `)
	tab.Await("edited line 1 of")

	wifi.Drop()
	tab.Await("Reconnecting")
	wifi.Return()
	awaitConnection(tab)
	tab.Shell(":normal! Iagain ", "again edited line 1")
	reload(tab)
	tab.Await("again edited line 1 of the file\nline 2 of the file")
	tab.Screenshot("terminal-vim")
	tab.Shell(":wq", "earlier2")
	tab.Shell("head -c 5 file | tr a-z A-Z", "AGAIN")
}

func TestShellsHaveTabsAndTwoPagesShowOne(t *testing.T) {
	hub, tab := rig.Local(t, plainLab), rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Shell(`name=one; echo "<$name>"`, "<one>")
	tab.Click("#new-shell")
	tab.Await("#shell/2")
	tab.Shell(`echo "[$name]"`, "[]")
	tab.CheckLayout("terminal-tabs")

	other := tab.NewTab(hub.URL)
	other.Await("Shell 2")
	other.Await("<one>")
	other.Shell(`echo both$((1+1))`, "both2")
	tab.Front()
	tab.Click(`[href="#shell/1"]`)
	tab.Await("both2")
	tab.Click("#home")
	tab.Await("Open your sandbox")
	tab.Eval("history.back()")
	tab.Shell(`echo "($name)"`, "(one)")

	tab.Await("Shell 2")
	expectText(t, tab.Decline(func() { tab.Press(`[aria-label="Close shell 1"]`) }), "stop what runs")
	tab.Press(`[aria-label="Close shell 1"]`)
	other.Front()
	other.Await("The shell has exited")
	other.Click("#reopen")
	other.Shell(`echo "{$name}"`, "{}")
}

func TestCopyPasteLinksAndAPhonesKeys(t *testing.T) {
	hub, tab := rig.Local(t, plainLab), rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Shell(`PS1='ready$? '; echo copied$((6*7))`, "copied42\nready0")
	tab.ClickLine("copied42", 2)
	tab.Key("c", chromedp.ModifierCtrl)
	tab.Type("echo pasted-")
	tab.Key("v", chromedp.ModifierCtrl)
	tab.Await("echo pasted-copied42")
	tab.Enter("")

	tab.Shell(`sh -c 'echo asleep$((1+1)); exec sleep 1000'`, "asleep2")
	tab.Eval(`(clipboardData => {
		clipboardData.setData("text/plain", ("x".repeat(99) + "\n").repeat(2000));
		document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
	})(new DataTransfer())`)
	tab.Await("xxxx")
	tab.Key("c", chromedp.ModifierCtrl)
	tab.Await("ready130")

	address := rig.FreeAddress(t)
	tab.Shell(`clear; echo linked >page.txt; busybox httpd -p `+address+`; echo http://`+address+`/page.txt; echo up$((1+1))`, "up2")
	tab.Popup(func() { tab.ClickLine("http://", 1) }).Await("/port/" + rig.Port(address) + "/page.txt\nlinked")
	tab.Front()

	tab.Do(chromedp.EmulateViewport(360, 700, chromedp.EmulateMobile))
	tab.Shell("clear; echo reading$((1+1)); cat -vT", "reading2")
	for _, key := range []string{"Escape", "Tab", "A", "B", "C", "D"} {
		tab.Click(`[data-key="` + key + `"]`)
	}
	tab.Shell("", "^[^I^[[A^[[B^[[C^[[D")
	tab.Click("#ctrl")
	tab.Type("c")
	tab.Await("ready130")
	tab.Key("F6")
	tab.AwaitScript("document.activeElement.id", "home")
}

func TestAnAppCanHaveATerminalBesideIt(t *testing.T) {
	hub := rig.Local(t, strings.Replace(plainLab, "{}", `{
		tools = ["terminal"]
		app   = { command = ["sh", "-c", "echo an app >index.html; exec busybox httpd -f -p 127.0.0.1:{port}"], strip_prefix = true }
	}`, 1))
	tab := rig.Chromium(t)
	tab.Join(hub.URL, hubtest.Key)
	tab.Await("an app")
	tab.Open(hub.URL + "/hub/home")
	tab.CheckLayout("home-tools")
	tab.Click("#tools")
	tab.Shell("echo edited$((1+1)) | tee index.html", "edited2")
	tab.Click(`header a[href*="/user/"]`)
	tab.Await("/\nedited2")
}

func readFile(t *testing.T, path string) (content string) {
	t.Helper()
	rig.Eventually(t, func() error {
		data, err := os.ReadFile(path)
		content = string(data)
		return err
	})
	return content
}
