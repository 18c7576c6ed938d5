package seat

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
)

// Reached notes a request that got through to the seat's sandbox.
func (s *Seat) Reached() {
	if s.reached.Load() < usedAfter {
		s.reached.Add(1)
	}
}

// usedAfter is one more than a script's login makes by following its redirect.
const usedAfter = 2

func (s *Seat) used() bool { return s.reached.Load() >= usedAfter }

// Matching returns a workshop's seats that pass a filter, the latest first.
func (all *Seats) Matching(workshop string, filter api.SeatFilter) []*Seat {
	found := slices.DeleteFunc(all.List(), func(s *Seat) bool {
		return s.Workshop != workshop || (filter.After != nil && s.CreatedAt.Before(*filter.After)) || (filter.Unused && (s.used() || s.open.Load() > 0))
	})
	slices.SortFunc(found, func(a, b *Seat) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return found
}

// Remove deletes the seats that pass a filter, and returns their names. It begins
// at the back of the line, so that none of them starts in the place of another.
func (all *Seats) Remove(workshop string, filter api.SeatFilter, admin string) ([]string, error) {
	names := []string{}
	if _, err := all.catalog.Workshop(workshop); err != nil {
		return names, err
	} else if filter.After == nil && !filter.Unused {
		return names, apierr.New(http.StatusUnprocessableEntity, "That would remove every seat. Give after, unused, or both.")
	}
	for _, s := range all.Matching(workshop, filter) {
		if !filter.DryRun {
			if err := s.Delete("Its seat was deleted by " + admin + "."); err != nil {
				return names, err
			}
		}
		names = append(names, s.Name)
	}
	return names, nil
}

// DescribeRemoval words a removal for the audit log.
func DescribeRemoval(filter api.SeatFilter, count int) string {
	text := fmt.Sprint(count)
	if filter.Unused {
		text += ", never used"
	}
	if filter.After != nil {
		text += ", since " + filter.After.UTC().Format(time.RFC3339)
	}
	return text
}
