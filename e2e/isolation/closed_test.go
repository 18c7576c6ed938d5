//go:build e2e

package isolation

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

// withholdFirewall puts an empty table in the place of the agent's. It belongs to
// a process, so the agent cannot load its rules again until that ends.
func withholdFirewall(t *testing.T) (release func()) {
	holder := exec.Command("nft", "--interactive")
	commands := must(holder.StdinPipe())
	must(0, holder.Start())
	release = sync.OnceFunc(func() {
		_, _ = commands.Close(), holder.Wait()
		nodetest.Eventually(t, "the firewall's repair", func() bool { return firewall.Check() == nil })
	})
	t.Cleanup(release)
	fmt.Fprintln(commands, "delete table inet sandhub; add table inet sandhub { flags owner; }")
	nodetest.Eventually(t, "the table to be held", func() bool { return strings.Contains(nodetest.Host(t, "nft", "list ruleset"), "flags owner") })
	return release
}

func TestNothingStartsWithoutTheFirewall(t *testing.T) {
	h, spec := newHub(t), nodetest.Spec(nodetest.Runtimes[0])
	t.Cleanup(func() { h.Remove(spec.ID) })
	release := withholdFirewall(t)
	// A runner may have the hub try again, or keep it waiting.
	err := h.Start(t.Context(), spec)
	if failure, hopeless := errors.AsType[*sandbox.Failure](err); hopeless {
		t.Errorf("it was given up: %#v", failure)
	} else if err != nil {
		if ids := must(h.List(t.Context())); len(ids) > 0 {
			t.Errorf("it was handed over in spite of %v", err)
		}
	} else if room := must(h.Room(t.Context(), spec)); room.Free != room.Total {
		t.Errorf("the node has taken it: %+v", room)
	}
	if h.Container(spec.ID) != "" {
		t.Error("it has a container")
	}
	release()
	h.Run(spec)
}
