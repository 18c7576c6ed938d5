package tokenapi

import (
	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
)

func (a *API) addDoorRoutes() {
	const one = " /api/workshops/{name}"
	setLock := func(locked bool) func(call, none) (api.Workshop, error) {
		return func(c call, _ none) (api.Workshop, error) {
			w, err := a.Catalog.LockWorkshop(c.PathValue("name"), locked)
			return w, a.record(c.Context(), err, audit.LockAction(locked), w.Name, "")
		}
	}
	plainRoute(a, "PUT"+one+"/lock", "Lock a workshop", setLock(true))
	plainRoute(a, "DELETE"+one+"/lock", "Unlock a workshop", setLock(false))
	plainRoute(a, "POST"+one+"/seats/remove", "Remove seats", func(c call, filter api.SeatFilter) (api.List[string], error) {
		removed, err := a.Seats.Remove(c.PathValue("name"), filter, c.by.Name)
		if len(removed) > 0 && !filter.DryRun {
			a.Audit.Record(c.by.Actor, "remove seats", c.PathValue("name"), seat.DescribeRemoval(filter, len(removed)))
		}
		return api.List[string]{Items: removed}, err
	})
}
