package hubserver_test

import (
	"context"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestAnIdleSandboxIsStoppedAndItsClockSurvivesTheHub(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		time.Sleep(80 * time.Minute)
		b.Do("POST", b.Prefix+"save", "")
		time.Sleep(80 * time.Minute)
		h.Restart()
		time.Sleep(9 * time.Minute)
		expectRunning(t, h, 1)
		time.Sleep(2 * time.Minute)
		expectRunning(t, h, 0)
		if reason := h.Sandboxes()[0].Reason; reason.Cause != "idle" {
			t.Errorf("got %+v", reason)
		}
	})
}

func TestTheLongerOfTheOldAndNewIdleTimeoutApplies(t *testing.T) {
	for _, seconds := range [][2]float64{{600, 1200}, {1200, 600}} {
		inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
			define(t, h, api.ProfileSpec{IdleTimeout: &seconds[0]}, api.WorkshopSpec{})
			h.Join()
			define(t, h, api.ProfileSpec{IdleTimeout: &seconds[1]}, api.WorkshopSpec{})
			time.Sleep(19 * time.Minute)
			expectRunning(t, h, 1)
			time.Sleep(2 * time.Minute)
			expectRunning(t, h, 0)
		})
	}
}

func TestAForgottenTabIsNotActivity(t *testing.T) {
	inBubble(t, withApp(lab, echoSocket), func(t *testing.T, h *hubtest.Hub) {
		tab := func(message func(minute int) []byte) {
			b := h.Join()
			conn, _ := dialSocket(t, b, h.URL+b.Prefix, h.URL)
			go func() {
				for _, _, err := conn.Read(t.Context()); err == nil; _, _, err = conn.Read(t.Context()) {
				}
			}()
			go func() {
				for minute := range 100 {
					time.Sleep(time.Minute)
					b.Do("GET", b.Prefix+"poll", "", "Sec-Fetch-Mode", "cors")
					ctx, cancel := context.WithTimeout(t.Context(), time.Second)
					_ = conn.Ping(ctx)
					_ = conn.Write(ctx, websocket.MessageBinary, message(minute))
					cancel()
				}
			}()
		}
		tab(func(minute int) []byte { return []byte{byte(minute)} })
		tab(func(int) []byte { return []byte("heartbeat") })
		typing := h.Memory.Specs()[0].ID
		time.Sleep(110 * time.Minute)
		expectRunning(t, h, 1)
		if h.Memory.Specs()[0].ID != typing {
			t.Error("the wrong sandbox was stopped")
		}
	})
}
