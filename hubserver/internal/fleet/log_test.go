package fleet

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestFollowingTheEndOfOutputGivesAllOfItOrSaysNot(t *testing.T) {
	const window = 1000
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var all, seen, followed []byte
		fast := false
		for range 8 {
			burst := random.IntN(800)
			for range burst {
				all = append(all, "ab\n"[random.IntN(3)])
			}
			fast = fast || (burst > window-leastOverlap && len(all) > window)
			end := all[max(0, len(all)-window):]
			followed, seen = append(followed, addedTo(seen, end)...), end
		}
		if marked := bytes.Contains(followed, []byte(skipped)); marked != fast || (!marked && !bytes.Equal(followed, all)) {
			t.Fatalf("of %d bytes, with a burst too fast: %v, got %d, marked: %v", len(all), fast, len(followed), marked)
		}
	}
}
