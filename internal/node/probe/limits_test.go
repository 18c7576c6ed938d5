package probe

import (
	"slices"
	"testing"
)

func TestTheHogTakesItsMemoryInPieces(t *testing.T) {
	var pieces []int
	err := inPieces(70<<20, func(size int) error {
		pieces = append(pieces, size>>20)
		return nil
	})
	if err != nil || !slices.Equal(pieces, []int{32, 32, 6}) {
		t.Errorf("got %v MiB, %v", pieces, err)
	}
}
