package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/sandhub/sandhub/hubserver/api"
)

const adviceTimeout = 5 * time.Second

// warnOfDrift counts the live sandboxes that differ from a profile's next
// version, which is empty while unknown. It is advice, so it never fails a plan.
func warnOfDrift(ctx context.Context, hub connection, name, version string) (diags diag.Diagnostics) {
	client, err := hub.client()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	sandboxes, err := client.Sandboxes(ctx)
	if err != nil {
		return nil
	}
	count := 0
	for _, s := range sandboxes {
		if isLive(s) && s.Profile == name && s.StartedWith.Version != version {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	noun, verb := "sandboxes", "will"
	if count == 1 {
		noun = "sandbox"
	}
	if version == "" {
		verb = "may"
	}
	diags.AddWarning(
		fmt.Sprintf("%d live %s %s drift from profile %q", count, noun, verb, name),
		"A live sandbox keeps running with the definition that it started with. A restart applies the change.",
	)
	return diags
}

// isLive leaves out the pool, which renews itself.
func isLive(s api.Sandbox) bool {
	return !s.Pooled && s.State != api.StateStopping && s.State != api.StateEnded
}
