package profile

import "github.com/sandhub/sandhub/internal/definition/wire"

const durationForms = " Write `\"90m\"` or a number of seconds."

// fields declares every field, in the order in which problems are told.
func (p *Profile) fields() []Field {
	s := &p.Spec
	return []Field{
		{
			Name: "cpu", kind: cores(&s.CPU, &p.MilliCPU, defaultMilliCPU), limit: true,
			Doc: "The cap, in cores, such as `2` or `\"500m\"`. Default `1`.",
		},
		{
			Name: "cpu_reserve", kind: reservedCores(&s.CPUReserve, &p.MilliCPUReserve, &p.MilliCPU), limit: true,
			Doc: "The cores that the scheduler sets aside. Default: the cap.",
		},
		{
			Name: "memory", kind: size(&s.Memory, &p.MemoryBytes, defaultMemory), limit: true,
			Doc: "The cap, such as `\"512Mi\"`. It is never oversubscribed. Default `\"1Gi\"`.",
		},
		{
			Name: "disk", kind: size(&s.Disk, &p.DiskBytes, 0), limit: true,
			Doc: "Makes the root writable up to this size. Default: a read-only root, with `/tmp` and `work_dir` in memory.",
		},
		{
			Name: "pids", kind: integer(&s.Pids, &p.Pids, between(16, 1<<20), defaultPids), limit: true,
			Doc: "The most processes and threads. Default `512`.",
		},
		{
			Name: "gpu", kind: integer(&s.GPU, &p.GPU, readGPU, 0),
			Doc: "`0` (the default) or `1`.",
		},
		{
			Name: "gpu_type", kind: text(&s.GPUType, &p.GPUType, readGPUType),
			Doc: "Such as `\"nvidia-l4\"`. Default: any.",
		},
		{
			Name: "image", kind: image(&s.Image, &p.Image),
			Doc: "A Docker image reference. `sandhub dev` runs without one.",
		},
		{
			Name: "env", kind: variables(&s.Env),
			Doc: "Environment variables. Wrap a secret in `sensitive()` to keep it out of plans.",
		},
		{
			Name: "work_dir", kind: text(&s.WorkDir, &p.WorkDir, readWorkDir),
			Doc: "The working folder and `$HOME`. Default: the image's working folder.",
		},
		{
			Name: "app", kind: webApp(&s.App, &p.App),
			Doc: "The web app to run. Default: a terminal.",
		},
		{
			Name: "idle_timeout", kind: duration(&s.IdleTimeout, &p.IdleTimeout),
			Doc: "How long a sandbox may go without activity." + durationForms,
		},
		{
			Name: "max_runtime", kind: duration(&s.MaxRuntime, &p.MaxRuntime),
			Doc: "How long one cell or job may run." + durationForms,
		},
		{
			Name: "max_lifetime", kind: duration(&s.MaxLifetime, &p.MaxLifetime),
			Doc: "How long a sandbox may live." + durationForms,
		},
		{
			Name: "egress", kind: egressRules(&s.Egress, &p.Egress),
			Doc: "`[\"none\"]` (the default), `[\"full\"]`, or host names and CIDRs.",
		},
		{
			Name: "allowed_groups", kind: set(&s.AllowedGroups, words(`["staff"]`)), unversioned: true,
			Doc: "Who may use the profile. Default: everyone.",
		},
		{
			Name: "spot", kind: boolean(&s.Spot, &p.Spot),
			Doc: "Runs on nodes marked as spot. Default `false`.",
		},
		{
			Name: "runtime_class", kind: choice(&s.RuntimeClass, &p.RuntimeClass, RuntimeClasses),
			Doc: "`\"kata\"`, `\"gvisor\"` or `\"runc\"`. Default: the hub's.",
		},
		{
			Name: "warm_pool_size", kind: integer(&s.WarmPoolSize, &p.WarmPoolSize, between(0, 1000), 0), unversioned: true,
			Doc: "How many sandboxes to keep ready. Default `0`.",
		},
		{
			Name: "shared", kind: boolean(&s.Shared, &p.Shared),
			Doc: "Puts all of the profile's notebooks into one interpreter. Default `false`.",
		},
		{
			Name: "hidden", kind: set(&s.Hidden, readHidden), unversioned: true,
			Doc: "The fields that users are not shown.",
		},
		{
			Name: "network_bandwidth", kind: bandwidth(&s.NetworkBandwidth, &p.NetworkBandwidth, leastNetworkBandwidth), limit: true,
			Doc: "The cap on the network, in bytes a second each way, such as `\"10Mi\"`, or in bits, such as `\"100Mbit\"`. Default: none.",
		},
		{
			Name: "disk_bandwidth", kind: bandwidth(&s.DiskBandwidth, &p.DiskBandwidth, leastDiskBandwidth), limit: true,
			Doc: "The cap on the node's disk, in bytes a second for reads and for writes, such as `\"50Mi\"`. Default: none.",
		},
		{
			Name: "tools", kind: tools(&s.Tools, &p.Tools, &s.App),
			Doc: "What a participant gets besides the app: any of `\"terminal\"`, `\"ports\"` and `\"files\"`. Default: all three if there is no `app`, and else none.",
		},
		{
			Name: "user", kind: text(&s.User, &p.User, readUser),
			Doc: "`\"root\"`, under Kata or gVisor, or a user's number. Default: the image's user, or `1000` in place of root.",
		},
	}
}

func appFields(s *wire.App, app *App) []Field {
	return []Field{
		{
			Name: "command", kind: command(&s.Command, &app.Command),
			Doc: "The program and its arguments, in which `{port}` and `{prefix}` are replaced. Default: the image's own.",
		},
		{
			Name: "port", kind: integer(&s.Port, &app.Port, between(1, 65535), defaultPort),
			Doc: "Where the app listens. Default `8888`.",
		},
		{
			Name: "ready_path", kind: optionalAppPath(&s.ReadyPath, &app.ReadyPath, &app.StrictReady),
			Doc: "A path under the prefix that answers 2xx or 3xx once the app is ready. Default: any status below 500 at the prefix.",
		},
		{
			Name: "start_path", kind: appPath(&s.StartPath, &app.StartPath),
			Doc: "Where a participant lands, under the prefix. Default `\"/\"`.",
		},
		{
			Name: "strip_prefix", kind: boolean(&s.StripPrefix, &app.StripPrefix),
			Doc: "Removes `/user/<seat>` from paths before the app sees them. Default `false`.",
		},
	}
}
