package host

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestADryRunForeseesWhatAChangeUndoes(t *testing.T) {
	onlyPrograms(t, map[string]string{"systemctl": "exit 0"})
	dir := t.TempDir()
	changed, same := filepath.Join(dir, "changed"), filepath.Join(dir, "same")
	m := &machine{record: record{Started: map[string]string{}}}
	running := func(unit string, inputs ...string) step {
		m.record.Started[unit] = inputsDigest(inputs)
		return m.serviceStep(unit, inputs, nil)
	}
	write := step{name: "write", done: func(context.Context) bool { return exists(changed) }, changes: changing(changed)}
	steps := func() []step {
		return []step{write, running("reader", changed), running("other", same), running("follower", "reader")}
	}
	if got := foresee(t.Context(), steps()); !slices.Equal(got, []string{"write", "restart reader", "restart follower"}) {
		t.Errorf("got %q", got)
	}
	_ = os.WriteFile(changed, nil, 0o600)
	if got := foresee(t.Context(), steps()); len(got) > 0 {
		t.Errorf("once it is written: %q", got)
	}
}
