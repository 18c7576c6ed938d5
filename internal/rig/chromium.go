//go:build e2e

package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// A Tab is the one tab of a Chromium with a profile of its own.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Chromium starts a browser.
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
	return &Tab{t: t, ctx: ctx}
}

// Do runs steps in the tab.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, 2*time.Minute)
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

// Enter types text where the focus is, and presses Enter with the modifiers.
// It avoids chromedp.KeyEvent, whose keys xterm.js takes twice.
func (tab *Tab) Enter(text string, modifiers ...chromedp.Modifier) {
	tab.t.Helper()
	press := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "Enter", Code: "Enter", WindowsVirtualKeyCode: 13, Text: "\r"}
	for _, modifier := range modifiers {
		press.Modifiers |= int64(modifier)
	}
	tab.Do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		if _, err := cdp.Call(ctx, target, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
			return err
		}
		if _, err := cdp.Call(ctx, target, input.DispatchKeyEvent, press); err != nil {
			return err
		}
		press.Type, press.Text = input.DispatchKeyEventTypeKeyUp, ""
		_, err := cdp.Call(ctx, target, input.DispatchKeyEvent, press)
		return err
	}))
}

// Click clicks the element that a CSS selector names.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Do(chromedp.Click(chromedp.CSS(selector)))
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
	tab.screenshot(name)
	tab.Do(chromedp.EmulateViewport(360, 700, chromedp.EmulateMobile))
	tab.AwaitScript(`document.documentElement.scrollWidth <= 360`, "true")
	tab.screenshot(name + "-phone")
	tab.Do(chromedp.EmulateViewport(1100, 760))
}

func (tab *Tab) screenshot(name string) {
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
