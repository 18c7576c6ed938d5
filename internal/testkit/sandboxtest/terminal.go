package sandboxtest

import (
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func testTerminal(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	id := h.run(t, target.spec())
	size := sandbox.Size{Cols: 100, Rows: 30}

	t.Run("typing and exit code", func(t *testing.T) {
		s := h.interact(t, id, &sandbox.Terminal{Size: size},
			`[ -t 0 ] && [ -t 1 ] && echo "on $TERM" >&2; read -r line; echo "read <$line>"; exit 9`)
		s.awaitText(t, "on xterm-256color\r\n")
		s.press("héllo\r")
		if code, err := s.wait(t); code != 9 || err != nil {
			t.Errorf("got %d, %v; want code 9", code, err)
		}
		s.awaitText(t, "read <héllo>\r\n")
	})
	t.Run("first size", func(t *testing.T) {
		h.interact(t, id, &sandbox.Terminal{Size: size}, `echo "<$(stty size)>"`).awaitText(t, "<30 100>")
	})
	t.Run("resize", func(t *testing.T) {
		resize := make(chan sandbox.Size, 1)
		s := h.interact(t, id, &sandbox.Terminal{Size: size, Resize: resize}, "while stty size; do sleep 0.05; done")
		s.awaitText(t, "30 100\r\n")
		resize <- sandbox.Size{Cols: 132, Rows: 43}
		s.awaitText(t, "43 132\r\n")
	})
	t.Run("Ctrl-C", func(t *testing.T) {
		s := h.interact(t, id, &sandbox.Terminal{Size: size}, "trap 'exit 11' INT; echo ready; while :; do sleep 0.05; done")
		s.awaitText(t, "ready")
		s.press("\x03")
		if code, err := s.wait(t); code != 11 || err != nil {
			t.Errorf("got %d, %v; want the trap's code 11", code, err)
		}
	})
	t.Run("cancel", func(t *testing.T) { h.testCancel(t, id, &sandbox.Terminal{Size: size}) })
}
