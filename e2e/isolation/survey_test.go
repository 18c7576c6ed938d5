//go:build e2e

package isolation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

func (r *room) testSurvey(t *testing.T) {
	survey, err := r.Survey(t.Context(), r.none.id)
	if err != nil || len(survey.Host) < 3 || survey.Kernel != nodetest.Host(t, "uname", "-r") {
		t.Fatalf("got %+v and %v", survey, err)
	}
	tokens := func(g guest, targets ...string) int {
		return strings.Count(g.say("for a in "+strings.Join(targets, " ")+"; do curl -s --connect-timeout 5 telnet://$a </dev/null; done"), survey.Token)
	}
	outside := []string{survey.Outside.String(), fmt.Sprintf("%s:%d", survey.Name, survey.Outside.Port())}
	var onNode []string
	for _, address := range survey.Host {
		if address.Addr().Is4() {
			onNode = append(onNode, address.String())
		}
	}
	if full, none, own := tokens(r.full, outside...), tokens(r.none, outside...), tokens(r.full, onNode...); full != 2 || none != 0 || own != 0 {
		t.Errorf("full reached %d outside and %d on the node, and none %d outside", full, own, none)
	}
	unguarded(t)()
	if got := tokens(r.full, onNode...); got != len(onNode) {
		t.Errorf("unguarded, %d of %q answered", got, onNode)
	}

	spec := nodetest.Spec(r.class, "/sandhub", "--help")
	spec.Image = sandbox.ProbeImage
	h := newHub(t)
	h.Launch(spec)
	contains(t, h.Await(spec.ID, sandbox.Ended).Failure.Output, "Usage:")
}
