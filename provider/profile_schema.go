package provider

import "github.com/hashicorp/terraform-plugin-framework/resource/schema"

const durationForms = " Write `\"90m\"` or a number of seconds."

var profileSchema = schema.Schema{
	MarkdownDescription: "A named shape for sandboxes and, optionally, the web app that they run.",
	Attributes: map[string]schema.Attribute{
		"name":        nameAttribute("Changing it replaces the profile."),
		"cpu":         optionalString("The cap, in cores, such as `2` or `\"500m\"`. Default `1`."),
		"cpu_reserve": optionalString("The cores that the scheduler sets aside. Default: the cap."),
		"memory":      optionalString("The cap, such as `\"512Mi\"`. It is never oversubscribed. Default `\"1Gi\"`."),
		"disk":        optionalString("Makes the root writable up to this size. Default: a read-only root, with `/tmp` and `work_dir` in memory."),
		"pids":        optionalNumber("The most processes and threads. Default `512`."),
		"gpu":         optionalNumber("`0` (the default) or `1`."),
		"gpu_type":    optionalString("Such as `\"nvidia-l4\"`. Default: any."),
		"image":       optionalString("A Docker image reference. `sandhub dev` runs without one."),
		"env":         optionalMap("Environment variables. Wrap a secret in `sensitive()` to keep it out of plans."),
		"work_dir":    optionalString("The working folder and `$HOME`. Default: the image's working folder."),
		"app": schema.SingleNestedAttribute{
			Optional:            true,
			MarkdownDescription: "The web app to run. Default: a terminal.",
			Attributes: map[string]schema.Attribute{
				"command":      optionalList("The program and its arguments, in which `{port}` and `{prefix}` are replaced. Default: the image's own."),
				"port":         optionalNumber("Where the app listens. Default `8888`."),
				"ready_path":   optionalString("A path under the prefix that answers 2xx or 3xx once the app is ready. Default: any status below 500 at the prefix."),
				"start_path":   optionalString("Where a participant lands, under the prefix. Default `\"/\"`."),
				"strip_prefix": optionalBool("Removes `/user/<seat>` from paths before the app sees them. Default `false`."),
			},
		},
		"idle_timeout":      optionalString("How long a sandbox may go without activity." + durationForms),
		"max_runtime":       optionalString("How long one cell or job may run." + durationForms),
		"max_lifetime":      optionalString("How long a sandbox may live." + durationForms),
		"egress":            optionalList("`[\"none\"]` (the default), `[\"full\"]`, or host names and CIDRs."),
		"allowed_groups":    optionalList("Who may use the profile. Default: everyone."),
		"spot":              optionalBool("Runs on nodes marked as spot. Default `false`."),
		"runtime_class":     optionalString("`\"kata\"`, `\"gvisor\"` or `\"runc\"`. Default: the hub's."),
		"warm_pool_size":    optionalNumber("How many sandboxes to keep ready. Default `0`."),
		"shared":            optionalBool("Puts all of the profile's notebooks into one interpreter. Default `false`."),
		"hidden":            optionalList("The fields that users are not shown."),
		"network_bandwidth": optionalString("The cap on the network, in bytes a second each way, such as `\"10Mi\"`, or in bits, such as `\"100Mbit\"`. Default: none."),
		"disk_bandwidth":    optionalString("The cap on the node's disk, in bytes a second for reads and for writes, such as `\"50Mi\"`. Default: none."),
		"version": schema.StringAttribute{
			Computed:            true,
			MarkdownDescription: "A hash of the fields that shape a sandbox. It is known at plan time when they are.",
		},
	},
}
