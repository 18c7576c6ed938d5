//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestViteAndStreamlitWorkInTheBrowser(t *testing.T) {
	tools := os.Getenv("TESTBED_TOOLS")
	for name, domain := range map[string]string{"one origin": "", "an origin each": "boxes.lab.test"} {
		t.Run(name, func(t *testing.T) {
			cert, key := rig.SelfSigned(t)
			listen := rig.FreeAddress(t)
			hubURL := "https://lab.test:" + rig.Port(listen)
			serveProcesses(t, fmt.Sprintf("listen = %q\nurl = %q\nsandbox_domain = %q\ntls {\ncert_file = %q\nkey_file = %q\n}\n%s", listen, hubURL, domain, cert, key, plainLab))
			desk := rig.Chromium(t, chromedp.IgnoreCertErrors, chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1"))
			desk.Join(hubURL, hubtest.Key)
			t.Cleanup(func() { desk.Open(hubURL + "/hub/logout") })
			desk.Await("Shell 1")
			run := func(command, want string) {
				desk.Front()
				desk.Click(`[href="#shell/1"]`)
				desk.Shell(command, want)
			}
			open := func(link string) *rig.Tab {
				desk.Click("#ports-tab")
				return desk.Popup(func() { desk.Click(link) })
			}

			port := rig.Port(rig.FreeAddress(t))
			flags, link := "", `[aria-label="Open port `+port+`"]`
			if domain == "" {
				flags, link = "--base "+desk.Eval("document.body.dataset.tools")+"base/"+port+"/", ".with-base"
			}
			run(`echo '<script type="module" src="/main.js"></script><body>' >index.html; `+
				`echo 'document.body.innerText = "version one"; import.meta.hot.accept()' >main.js; `+
				tools+"/vite/node_modules/.bin/vite --clearScreen false --port "+port+" "+flags+" </dev/null &", "Local:")
			vite := open(link)
			vite.Await("version one")
			vite.Eval(`window.kept = "the same page"`)
			run("sed -i s/one/two/ main.js", "hmr update")
			vite.Await("version two")
			vite.AwaitScript("window.kept", "the same page")
			if ownOrigin := vite.Eval("location.origin") != desk.Eval("location.origin"); ownOrigin != (domain != "") {
				t.Errorf("Vite is at %s", vite.Eval("location.href"))
			}

			port = rig.Port(rig.FreeAddress(t))
			run(`kill %1; echo 'import streamlit as st; st.write("pressed" if st.button("Go") else "waiting"); f = st.file_uploader("File"); f and st.write(f.read().decode())' >app.py; `+
				tools+"/streamlit/bin/streamlit run app.py --server.headless true --browser.gatherUsageStats false --server.address 127.0.0.1 --server.port "+port, "view your Streamlit app")
			streamlit := open(`[aria-label="Open port ` + port + `"]`)
			streamlit.Await("waiting")
			streamlit.Press(".stButton button")
			streamlit.Await("pressed")
			streamlit.Do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{rig.WriteFile(t, "note.txt", "it was uploaded")}))
			streamlit.Await("it was uploaded")

			desk.Front()
			desk.Click(`[href="#shell/1"]`)
			desk.AwaitScript(`document.activeElement.className`, "xterm-helper-textarea")
			desk.Key("c", chromedp.ModifierCtrl)
			desk.Await("Stopping")
			desk.AwaitScript(`document.getElementById("port-count").hidden`, "true")
			streamlit.Front()
			reload(streamlit)
			streamlit.Await("Nothing listens on port")
			streamlit.CheckLayout("port-closed")
		})
	}
}
