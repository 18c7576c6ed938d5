//go:build e2e

package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// A Tab is a tab of a Chromium with a profile of its own.
type Tab struct {
	t   testing.TB
	ctx context.Context

	declining atomic.Pointer[chan string]
}

// Chromium starts a browser, which says yes to every dialog, but for Decline.
func Chromium(t testing.TB, extra ...chromedp.ExecAllocatorOption) *Tab {
	t.Helper()
	opts := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1100, 860),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		opts = append(opts, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(opts, extra...)...)
	ctx, closeTab := chromedp.NewContext(allocator)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		closeTab()
		stop()
	})
	tab, dialogs := &Tab{t: t, ctx: ctx}, chromedp.Events(ctx, page.JavascriptDialogOpening)
	go func() {
		for dialog, err := range dialogs {
			if err != nil {
				continue
			}
			asked := tab.declining.Swap(nil)
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: asked == nil})
			if asked != nil {
				*asked <- dialog.Message
			}
		}
	}()
	return tab
}

// NewTab opens a URL in another tab of the same browser.
func (tab *Tab) NewTab(url string) *Tab {
	tab.t.Helper()
	ctx, closeTab := chromedp.NewContext(tab.ctx)
	tab.t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		tab.t.Fatal(err)
	}
	other := &Tab{t: tab.t, ctx: ctx}
	other.Front()
	other.Open(url)
	return other
}

// Popup returns the tab that open makes the browser open.
func (tab *Tab) Popup(open func()) *Tab {
	tab.t.Helper()
	pages := func() (ids []target.ID) {
		all, _ := chromedp.Targets(tab.ctx)
		for _, info := range all {
			if info.Type == "page" {
				ids = append(ids, info.TargetID)
			}
		}
		return ids
	}
	before, popup := pages(), &Tab{t: tab.t}
	open()
	Eventually(tab.t, func() error {
		added := slices.DeleteFunc(pages(), func(id target.ID) bool { return slices.Contains(before, id) })
		if len(added) == 0 {
			return errors.New("no tab has opened")
		}
		var closeTab context.CancelFunc
		popup.ctx, closeTab = chromedp.NewContext(tab.ctx, chromedp.WithTargetID(added[0]))
		tab.t.Cleanup(closeTab)
		return chromedp.Do(popup.ctx)
	})
	return popup
}

// Front brings the tab in front of the others.
func (tab *Tab) Front() {
	tab.t.Helper()
	send(tab, page.BringToFront, cdp.Empty{})
}

// Do runs steps in the tab.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, 2*Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		text, _ := tab.evaluate(pageText)
		tab.t.Fatalf("%v, on the page:\n%s", err, text)
	}
}

// Open types a URL.
func (tab *Tab) Open(url string) {
	tab.t.Helper()
	tab.Do(chromedp.Navigate(url))
}

// Click clicks the element that a CSS selector names.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	Eventually(tab.t, func() error { // chromedp may still have the nodes of the last page
		ctx, cancel := context.WithTimeout(tab.ctx, Patience)
		defer cancel()
		return chromedp.Do(ctx, chromedp.Click(chromedp.CSS(selector)))
	})
}

// Press clicks an element from script, which works while the page changes under it.
func (tab *Tab) Press(selector string) {
	tab.t.Helper()
	tab.AwaitScript(fmt.Sprintf(`!!document.querySelector(%q)`, selector), "true")
	tab.Eval(fmt.Sprintf(`setTimeout(() => document.querySelector(%q).click())`, selector))
}

// Join logs in by keyboard alone.
func (tab *Tab) Join(url, key string) {
	tab.t.Helper()
	tab.Open(url)
	tab.AwaitScript(`document.activeElement.id`, "key")
	tab.Enter(key)
}

const pageText = `location.href + "\n" + document.body.innerText.replaceAll("\u00a0", " ")`

// Await waits until the page's URL or text contains want.
func (tab *Tab) Await(want string) {
	tab.t.Helper()
	tab.AwaitScript(pageText, want)
}

// AwaitScript waits, across navigations, until an expression's value contains want.
func (tab *Tab) AwaitScript(expression, want string) {
	tab.t.Helper()
	Eventually(tab.t, func() error {
		got, err := tab.evaluate(expression)
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("no %q in:\n%s", want, got)
		}
		return err
	})
}

// Eval returns the value of an expression, or of the promise that it gives, as text.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	value, err := tab.evaluate(expression)
	if err != nil {
		tab.t.Fatal(err)
	}
	return value
}

func (tab *Tab) evaluate(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, time.Minute)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
}

// Shell types a command into the web terminal, and waits for want to appear.
func (tab *Tab) Shell(command, want string) {
	tab.t.Helper()
	tab.AwaitScript(`document.activeElement.className`, "xterm-helper-textarea")
	tab.Enter(command)
	tab.Await(want)
}

// CheckLayout fails if the page scrolls sideways on a phone. If SCREENSHOTS
// names a folder, it saves the page there, at both widths.
func (tab *Tab) CheckLayout(name string) {
	tab.t.Helper()
	tab.Screenshot(name)
	tab.Do(chromedp.EmulateViewport(360, 700, chromedp.EmulateMobile))
	tab.AwaitScript(`document.documentElement.scrollWidth <= 360`, "true")
	tab.Screenshot(name + "-phone")
	tab.Do(chromedp.EmulateViewport(1100, 760))
}

// Screenshot saves the page, if SCREENSHOTS names a folder.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	dir := os.Getenv("SCREENSHOTS")
	if dir == "" {
		return
	}
	image, err := chromedp.Run(tab.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644)
	}
	if err != nil {
		tab.t.Fatal(err)
	}
}
