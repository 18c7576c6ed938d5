//go:build e2e

package rig

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

func send[Params, Result any](tab *Tab, command cdp.Command[Params, Result], params Params) {
	tab.t.Helper()
	tab.Do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		_, err := cdp.Call(ctx, t, command, params)
		return err
	}))
}

var keyCodes = map[string]int64{"Enter": 13, "Escape": 27, "F6": 117}

// Key presses a letter, or one of keyCodes. It avoids chromedp.KeyEvent, whose keys xterm.js takes twice.
func (tab *Tab) Key(key string, modifiers ...chromedp.Modifier) {
	tab.t.Helper()
	press := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Code: key, WindowsVirtualKeyCode: keyCodes[key]}
	if capital := strings.ToUpper(key); len(key) == 1 {
		press.Code, press.WindowsVirtualKeyCode = "Key"+capital, int64(capital[0])
	} else if key == "Enter" {
		press.Text = "\r"
	}
	for _, modifier := range modifiers {
		press.Modifiers |= int64(modifier)
	}
	send(tab, input.DispatchKeyEvent, press)
	press.Type, press.Text = input.DispatchKeyEventTypeKeyUp, ""
	send(tab, input.DispatchKeyEvent, press)
}

// Type puts text where the focus is.
func (tab *Tab) Type(text string) {
	tab.t.Helper()
	send(tab, input.InsertText, input.InsertTextParams{Text: text})
}

// Enter types text, and presses Enter with the modifiers.
func (tab *Tab) Enter(text string, modifiers ...chromedp.Modifier) {
	tab.t.Helper()
	tab.Type(text)
	tab.Key("Enter", modifiers...)
}

// ClickLine clicks the last line of a terminal that starts with text, once or twice.
func (tab *Tab) ClickLine(text string, clicks int64) {
	tab.t.Helper()
	var at input.DispatchMouseEventParams
	if _, err := fmt.Sscan(tab.Eval(fmt.Sprintf(`(({x, y}) => (x + 20) + " " + (y + 8))(
		[...document.querySelectorAll(".xterm-rows > div")].findLast(row => row.innerText.startsWith(%q)).getBoundingClientRect())`, text)), &at.X, &at.Y); err != nil {
		tab.t.Fatal(err)
	}
	at.Type = input.DispatchMouseEventTypeMouseMoved
	send(tab, input.DispatchMouseEvent, at)
	at.Button, at.ClickCount = input.MouseButtonLeft, clicks
	for _, at.Type = range []input.DispatchMouseEventType{input.DispatchMouseEventTypeMousePressed, input.DispatchMouseEventTypeMouseReleased} {
		send(tab, input.DispatchMouseEvent, at)
	}
}

// Drop drags files or folders onto the page.
func (tab *Tab) Drop(paths ...string) {
	tab.t.Helper()
	for _, step := range []input.DispatchDragEventType{input.DispatchDragEventTypeDragEnter, input.DispatchDragEventTypeDragOver, input.DispatchDragEventTypeDrop} {
		send(tab, input.DispatchDragEvent, input.DispatchDragEventParams{
			Type: step, X: 200, Y: 400, Data: &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1},
		})
	}
}

// Downloads returns the folder in which the browser saves files from now on.
func (tab *Tab) Downloads() string {
	tab.t.Helper()
	dir := tab.t.TempDir()
	send(tab, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	return dir
}

// Decline says no to the dialog that act opens, and returns its text.
func (tab *Tab) Decline(act func()) string {
	tab.t.Helper()
	asked := make(chan string, 1)
	tab.declining.Store(&asked)
	act()
	Eventually(tab.t, func() error {
		if len(asked) == 0 {
			return errors.New("no dialog has opened")
		}
		return nil
	})
	return <-asked
}
