package sandboxtest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func testStats(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	// The work is a child's, so measuring the first process alone is not enough.
	id := h.run(t, target.spec("sh", "-c", "(while :; do :; done) & wait"))
	first, err := h.Stats(patiently(t), id)
	if err != nil {
		t.Fatalf("Stats: %v", err)
	}
	eventually(t, func(ctx context.Context) error {
		now, err := h.Stats(ctx, id)
		if err == nil && (now.CPUTime < first.CPUTime+100*time.Millisecond || now.MemoryBytes < 64<<10) {
			return fmt.Errorf("a busy sandbox went from %+v to %+v", first, now)
		}
		return err
	})
}

func testOutputIsBounded(t *testing.T, target Target) {
	const lines = 4000
	padding := strings.Repeat("x", 100)
	flood := fmt.Sprintf(`i=0; while [ $i -lt %d ]; do echo "$i %s"; i=$((i+1)); done; echo end; `, lines, padding)
	var all strings.Builder
	for i := range lines {
		fmt.Fprintln(&all, i, padding)
	}
	all.WriteString("end\n")

	h := openHub(t, target, newID())
	id := h.run(t, target.spec("sh", "-c", flood+exitOnCue))
	if got := h.awaitOutput(t, id, "end\n"); len(got) != sandbox.MaxOutput || !strings.HasSuffix(all.String(), got) {
		t.Errorf("got %d bytes, beginning %.40q; want the last %d", len(got), got, sandbox.MaxOutput)
	}
	h.cueExit(t, id)
	if got := h.await(t, id, sandbox.Ended).Failure.Output; len(got) > sandbox.MaxOutput {
		t.Errorf("the failure holds %d bytes of output", len(got))
	}
}
