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
	count, _ := countLive(ctx, hub, func(s api.Sandbox) bool { return s.Profile == name && s.StartedWith.Version != version })
	if count == 0 {
		return nil
	}
	verb := "will"
	if version == "" {
		verb = "may"
	}
	diags.AddWarning(
		fmt.Sprintf("%s %s drift from profile %q", liveSandboxes(count), verb, name),
		"A live sandbox keeps running with the definition that it started with. A restart applies the change.",
	)
	return diags
}

func countLive(ctx context.Context, hub connection, counts func(api.Sandbox) bool) (count int, err error) {
	client, err := hub.client()
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	sandboxes, err := client.Sandboxes(ctx)
	for _, s := range sandboxes {
		if isLive(s) && counts(s) {
			count++
		}
	}
	return count, err
}

func liveSandboxes(count int) string {
	if count == 1 {
		return "1 live sandbox"
	}
	return fmt.Sprintf("%d live sandboxes", count)
}

// isLive leaves out the pool, which renews itself.
func isLive(s api.Sandbox) bool {
	return !s.Pooled && s.State != api.StateStopping && s.State != api.StateEnded
}
