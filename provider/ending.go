package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/setup/remote"
)

const filesAreLost = "Their files will be lost. Ask their owners to download those first."

// closingSoon allows for the time between a plan and its apply.
const closingSoon = time.Hour

// howItEnds completes the sentence "… live sandboxes", or is empty if a plan ends none of a workshop's.
func howItEnds(state, plan tftypes.Value) string {
	name, closes := attributesOf(plan)["name"], attributesOf(plan)["closes_at"]
	switch {
	case state.IsNull():
		return ""
	case plan.IsNull():
		return "will end, because workshop %q is deleted"
	case !name.Equal(attributesOf(state)["name"]):
		return "will end, because workshop %q is replaced"
	case !closes.IsKnown():
		return "may end, if the new closes_at of workshop %q has passed"
	}
	before, _ := parseWorkshop(state)
	after, _ := parseWorkshop(plan)
	switch at := after.ClosesAt; {
	case at == nil || time.Until(*at) > closingSoon || (before.ClosesAt != nil && !at.Before(*before.ClosesAt)):
		return ""
	case time.Until(*at) > 0:
		return "will end at " + at.Format(time.RFC3339) + ", when workshop %q closes"
	}
	return "will end, because the closes_at of workshop %q has passed"
}

// warnOfWorkshopEnding warns even if the hub cannot be asked how many there are.
func warnOfWorkshopEnding(ctx context.Context, hub connection, state, plan tftypes.Value) (diags diag.Diagnostics) {
	how, name := howItEnds(state, plan), stringAt(state, "name")
	if how == "" {
		return nil
	}
	count, err := countLive(ctx, hub, func(s api.Sandbox) bool { return s.Workshop == name })
	if err != nil {
		diags.AddWarning("Any live sandboxes "+fmt.Sprintf(how, name), "The hub could not be asked how many there are. "+filesAreLost)
	} else if count > 0 {
		diags.AddWarning(liveSandboxes(count)+" "+fmt.Sprintf(how, name), filesAreLost)
	}
	return diags
}

// warnOfHostEnding asks the machine, which needs no hub. how completes the sentence "… live sandboxes".
func warnOfHostEnding(ctx context.Context, m hostModel, how string) (diags diag.Diagnostics) {
	ctx, cancel := context.WithTimeout(ctx, 3*adviceTimeout)
	defer cancel()
	var ids string
	machine, err := remote.Connect(ctx, m.target(), 0)
	if err == nil {
		defer machine.Close()
		ids, err = machine.Run(ctx, nil, nil, "docker", "ps", "--quiet", "--filter", "label=sandhub.job")
	}
	if count := len(strings.Fields(ids)); err != nil {
		diags.AddWarning("Any live sandboxes "+how, "The machine could not be asked how many there are. "+filesAreLost)
	} else if count > 0 {
		diags.AddWarning(liveSandboxes(count)+" "+how, "That includes any of the warm pool. "+filesAreLost)
	}
	return diags
}
