package seat

import (
	"encoding/binary"
	"strconv"
	"testing"

	"github.com/sandhub/sandhub/hubserver/internal/store"
)

func TestOneWorkshopCannotTakeAllSeatsFromAnother(t *testing.T) {
	all := &Seats{counts: map[string]int{}, byName: map[string]*Seat{}, byCookie: map[cookieHash]*Seat{}}
	fill := func(workshop string) (count int) {
		for ; !all.isFull(workshop); count++ {
			var hash cookieHash
			binary.BigEndian.PutUint64(hash[:], uint64(len(all.byName)))
			all.add(store.Seat{Name: strconv.Itoa(len(all.byName)), Workshop: workshop, CookieHash: hash[:]})
		}
		return count
	}
	if flooded, other := fill("flooded"), fill("other"); flooded != 100_000 || other != 2_000 {
		t.Errorf("got %d and %d seats", flooded, other)
	}
}
