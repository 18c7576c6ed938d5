//go:build e2e

package rig

import (
	"os"
	"strings"
)

// ConfigureRunner adds a line to the block runner "nomad", for the hub's next start.
func (h *Hub) ConfigureRunner(line string) {
	h.t.Helper()
	const opening = "runner \"nomad\" {\n"
	file := h.args[len(h.args)-1]
	text, err := os.ReadFile(file)
	if err == nil {
		err = os.WriteFile(file, []byte(strings.Replace(string(text), opening, opening+line+"\n", 1)), 0o600)
	}
	if err != nil {
		h.t.Fatal(err)
	}
}
