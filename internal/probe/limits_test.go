package probe

import (
	"runtime"
	"testing"
)

// A small guest refuses one large allocation, and the hog then exits instead of being killed.
func TestTheHogTakesItsMemoryInPieces(t *testing.T) {
	const greed, largest = 64 << 20, 4 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := hog(Request{Bytes: greed})
	runtime.ReadMemStats(&after)
	if taken, pieces := after.TotalAlloc-before.TotalAlloc, after.Mallocs-before.Mallocs; err != nil || taken < greed || taken/pieces > largest {
		t.Errorf("it took %d bytes in %d pieces: %v", taken, pieces, err)
	}
}
