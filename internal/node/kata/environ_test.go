package kata

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestValuesOutlastTheAgentsTrimming(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune(" \n\t\u00a0.a*$`'\"\\=")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		first, second := text.Draw(t, "first"), text.Draw(t, "second")
		command, environ := KeepSpace([]string{"/usr/bin/printenv", "A", "_b2"}, []string{"A=" + first, "_b2=" + second})
		cmd := exec.Command(command[0], command[1:]...)
		for _, entry := range environ {
			name, value, _ := strings.Cut(entry, "=")
			cmd.Env = append(cmd.Env, name+"="+strings.TrimSpace(value))
		}
		if got, err := cmd.Output(); string(got) != first+"\n"+second+"\n" {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestNoShellIsNeededWithoutSpaceToKeepAndNoOddNameReachesOne(t *testing.T) {
	environ := []string{"A=two words", "UNSET", "B=", "$(odd)= x"}
	if command, got := KeepSpace([]string{"app"}, environ); !slices.Equal(command, []string{"app"}) || !slices.Equal(got, environ) {
		t.Errorf("got %q with %q", command, got)
	}
}
