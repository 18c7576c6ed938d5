package nomad

import (
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	taskName     = "sandbox" // of the group too
	gpuDevice    = "nvidia/gpu"
	nodeIDTarget = "${node.unique.id}"
	metaImageID  = "image_id" // job meta, from which a restarted hub learns it
)

// buildJob is pure. The id appears only as the job's ID and name, so a job that
// is read back from Nomad can be submitted again under another.
func buildJob(id string, spec sandbox.Spec, p placement) *api.Job {
	task := &api.Task{
		Name:   taskName,
		Driver: "docker",
		User:   p.image.User,
		Config: dockerConfig(spec, p),
		Env:    map[string]string{orders.Variable: orders.For(spec, p.image).Encode()},
		Resources: &api.Resources{
			CPU:      new(int(p.mhz(p.mhzPerCore))),
			MemoryMB: new(int(p.memoryMB)),
			Devices:  devices(p.demand),
		},
		KillSignal:  "SIGKILL",
		KillTimeout: new(time.Second),
		LogConfig:   &api.LogConfig{Disabled: new(true), MaxFiles: new(1), MaxFileSizeMB: new(1)},
		Identity:    &api.WorkloadIdentity{Env: false, File: false},
	}
	labels := map[string]string{nodeapi.SandboxLabel: "${NOMAD_JOB_ID}"}
	if spec.Environment != nil {
		labels[nodeapi.EnvironmentLabel] = spec.Environment.Digest
	}
	task.Config["labels"] = []map[string]string{labels}
	return &api.Job{
		ID:       &id,
		Name:     &id,
		Type:     new(api.JobTypeBatch),
		Priority: priority(spec),
		Meta:     map[string]string{"owner": spec.Owner, metaImageID: p.imageID},
		Constraints: []*api.Constraint{
			api.NewConstraint("${meta."+nodeapi.MetaFit+"}", "=", "true"),
			spotConstraint(p.spot),
			api.NewConstraint("${attr."+runtimesAttribute+"}", api.ConstraintSetContains, p.runtime),
			api.NewConstraint(nodeIDTarget, api.ConstraintSetContainsAny, strings.Join(p.nodeIDs, ",")),
		},
		Affinities: affinities(spec, p),
		TaskGroups: []*api.TaskGroup{{
			Name:             new(taskName),
			Count:            new(1),
			Tasks:            []*api.Task{task},
			RestartPolicy:    &api.RestartPolicy{Attempts: new(0), Mode: new("fail")},
			ReschedulePolicy: &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)},
			Disconnect:       &api.DisconnectStrategy{Replace: new(false)},
			EphemeralDisk:    &api.EphemeralDisk{SizeMB: new(10)}, // the sandbox never sees it
		}},
	}
}

// priority is below Nomad's default by less than the ten that would allow preemption.
func priority(spec sandbox.Spec) *int {
	if spec.Background {
		return new(api.JobDefaultPriority - 5)
	}
	return nil
}

// affinities keep together, as peers, the sandboxes of a doctor that is too old to name a node.
func affinities(spec sandbox.Spec, p placement) []*api.Affinity {
	if spec.Image != sandbox.ProbeImage || p.node != "" {
		return nil
	}
	// Against the others, since an emptier node could outweigh a preference for the one.
	return []*api.Affinity{api.NewAffinity(nodeIDTarget, "!=", p.nodeIDs[0], -100)}
}

func spotConstraint(spot bool) *api.Constraint {
	operator := "!="
	if spot {
		operator = "="
	}
	return api.NewConstraint("${meta."+nodeapi.MetaSpot+"}", operator, "true")
}

func devices(d demand) []*api.RequestedDevice {
	if d.gpu == nil {
		return nil
	}
	return []*api.RequestedDevice{{
		Name: gpuDevice, Count: new(uint64(1)),
		Constraints: []*api.Constraint{api.NewConstraint("${device.model}", api.ConstraintRegex, d.gpu.String())},
	}}
}

func dockerConfig(spec sandbox.Spec, p placement) map[string]any {
	limits := spec.Limits
	config := map[string]any{
		"image":           p.image.Ref,
		"runtime":         p.runtime,
		"entrypoint":      []string{orders.MissingWrapper},
		"work_dir":        literal(p.image.WorkDir),
		"cap_drop":        []string{"all"},
		"security_opt":    []string{"no-new-privileges"},
		"pids_limit":      limits.Pids,
		"readonly_rootfs": limits.DiskBytes == 0,
		"healthchecks":    []map[string]bool{{"disable": true}},
		"network_mode":    nodeapi.NetworkFor(spec.Egress),
		// Or Docker's resolver may forward queries from the host's side of the firewall.
		// The wrapper gives the sandbox another resolv.conf.
		"dns_servers": []string{"127.0.0.1"},
		"logging": []map[string]any{{
			"type":   "local",
			"config": []map[string]string{{"max-size": "2m", "max-file": "2", "compress": "false"}},
		}},
	}
	if added := p.image.Capabilities(); added != nil {
		config["cap_add"] = added
	}
	// The wrapper sets this too, but Docker starts an exec, such as a terminal, from its own copy of the settings.
	if p.runtime == nodeapi.KataRuntime && limits.Pids > 0 {
		config["ulimit"] = []map[string]string{{"nproc": strconv.FormatInt(limits.Pids, 10)}}
	}
	if limits.DiskBytes > 0 {
		config["storage_opt"] = map[string]string{"size": strconv.FormatInt(limits.DiskBytes, 10)}
		return config
	}
	var mounts []map[string]any
	for _, folder := range orders.ScratchFolders(limits, p.image) {
		mounts = append(mounts, map[string]any{
			"type": "tmpfs", "target": literal(folder),
			"tmpfs_options": []map[string]int64{{"size": limits.MemoryBytes}},
		})
	}
	config["mount"] = mounts
	return config
}

// literal escapes text for the driver's configuration, where a string is a template.
var literal = strings.NewReplacer("${", "$${", "%{", "%%{").Replace
