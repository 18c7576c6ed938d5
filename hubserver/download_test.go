package hubserver_test

import (
	"context"
	"io"
	"testing"

	"github.com/sandhub/sandhub/internal/hubtest"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/sandbox/memory"
)

// packing answers every command with so many MiB, and then ends as it is told.
type packing struct {
	*memory.Runner
	mebibytes, code int
	err             error
}

func (r packing) Exec(_ context.Context, _ string, cmd sandbox.Command) (int, error) {
	block := make([]byte, 1<<20)
	for range r.mebibytes {
		if _, err := cmd.Stdout.Write(block); err != nil {
			break
		}
	}
	return r.code, r.err
}

func TestADownloadIsWholeOrFails(t *testing.T) {
	for name, c := range map[string]struct {
		runner packing
		status int
		cut    bool
	}{
		"a file changed":      {runner: packing{mebibytes: 1, code: 1}, status: 200},
		"no tar":              {runner: packing{code: 127}, status: 502},
		"known to be too big": {runner: packing{code: 113}, status: 413},
		"found to be too big": {runner: packing{mebibytes: 1025}, status: 200, cut: true},
		"tar was killed":      {runner: packing{mebibytes: 1, code: 137}, status: 200, cut: true},
		"the sandbox ended":   {runner: packing{mebibytes: 1, err: sandbox.ErrNotRunning}, status: 200, cut: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.runner.Runner = memory.New(nil)
			config := `profile "lab" {}` + "\n" + `workshop "intro" { profiles = ["lab"] }`
			inBubble(t, hubtest.Options{Config: config, Runner: c.runner}, func(t *testing.T, h *hubtest.Hub) {
				defer c.runner.Close()
				resp, err := h.Join().Client.Get(h.URL + "/hub/download")
				if err != nil {
					t.Fatal(err)
				}
				defer resp.Body.Close()
				if size, err := io.Copy(io.Discard, resp.Body); resp.StatusCode != c.status || (err != nil) != c.cut || size > 1<<30 {
					t.Errorf("got %d, %d bytes, %v", resp.StatusCode, size, err)
				}
			})
		})
	}
}
