package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/sandhub/sandhub/hubserver/api"
)

// warnOfSeats names each profile on offer that a full workshop could not all have.
// It is advice, so it never fails an apply.
func warnOfSeats(ctx context.Context, hub connection, w api.Workshop) (diags diag.Diagnostics) {
	client, err := hub.client()
	if err != nil || w.Seats == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	capacities, _ := client.Capacity(ctx)
	for _, room := range capacities {
		offered := slices.Contains(w.Profiles, room.Profile) || (len(w.Profiles) == 0 && room.Default)
		if offered && int64(room.Total) < *w.Seats {
			diags.AddWarning(
				fmt.Sprintf("Workshop %q has %d seats, and the cluster has room for %d of profile %q", w.Name, *w.Seats, room.Total, room.Profile),
				fmt.Sprintf("What stands in the way: %s. The others will wait in line. Add a node, or ask for less in the profile.", cmp.Or(room.Problem, room.LimitBy)),
			)
		}
	}
	return diags
}
