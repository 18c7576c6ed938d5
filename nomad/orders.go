package nomad

import (
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/nomad/internal/agent"
	"github.com/sandhub/sandhub/nomad/internal/orders"
)

// idleCommand needs only sh. A shell reaps orphans while it waits for a child,
// and a child that has stopped itself costs nothing.
var idleCommand = []string{"sh", "-c", `while :; do sh -c 'kill -STOP $$'; done`}

func buildOrders(spec sandbox.Spec, p placement) orders.Orders {
	image := p.image
	command, env := spec.Bind("0.0.0.0", spec.Port, "")
	env["HOME"] = image.WorkDir
	switch {
	case len(command) > 0:
	case spec.Port != 0:
		command = image.Command
	default:
		command = idleCommand
	}
	return orders.Orders{
		MilliCPU:    spec.Limits.MilliCPU,
		MemoryBytes: spec.Limits.MemoryBytes,
		Pids:        spec.Limits.Pids,
		Command:     command,
		Env:         env,
		Scratch:     scratchFolders(spec.Limits, image),
	}
}

// networkConfig is the part of the Docker driver's configuration that attaches a sandbox.
func networkConfig(sandbox.Spec, placement) map[string]any {
	return map[string]any{
		"network_mode": agent.Network,
		// Or Docker's resolver may forward queries from the host's side of the firewall.
		"dns_servers": []string{"127.0.0.1"},
	}
}
