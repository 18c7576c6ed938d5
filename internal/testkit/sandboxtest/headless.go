package sandboxtest

import (
	"errors"
	"strconv"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func testHeadless(t *testing.T, target Target) {
	const shared, firstOnly, secondOnly = 9100, 9101, 9102
	listeningOn := func(own int) sandbox.Spec {
		spec := target.spec(target.guest("listen", strconv.Itoa(shared), strconv.Itoa(own))...)
		spec.Headless = true
		return spec
	}
	first, second, name := listeningOn(firstOnly), listeningOn(secondOnly), newID()
	h := restarted(t, target, name, first, second)

	t.Run("any port", func(t *testing.T) {
		target.need(t, Commands)
		for id, ports := range map[string][]int{first.ID: {shared, firstOnly}, second.ID: {shared, secondOnly}} {
			for _, port := range ports {
				if got := h.awaitPage(t, id, port); got != strconv.Itoa(port) {
					t.Errorf("port %d leads to %q", port, got)
				}
			}
		}
	})
	t.Run("a folder of its own", func(t *testing.T) {
		target.need(t, Commands)
		if got := h.sh(t, first.ID, `echo kept >"$SCRATCH/mark" && cat "$SCRATCH/mark"`); got.stdout != "kept\n" {
			t.Errorf("got %+v", got)
		}
		if got := h.sh(t, second.ID, `cat "$SCRATCH/mark"`); got.code == 0 {
			t.Error("two sandboxes share {temp}")
		}
	})
	if conn, err := h.Dial(patiently(t), first.ID, secondOnly); err == nil {
		_ = conn.Close()
		t.Error("Dial reached a port on which only another sandbox listens")
	} else if errors.Is(err, sandbox.ErrNotRunning) {
		t.Errorf("Dial to a sandbox that runs but does not listen: %v", err)
	}
	h.stop(t, first.ID)
	h.wantGone(t, first.ID)
	h.wantList(t, second.ID)
}
