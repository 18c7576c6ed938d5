package orders

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// For returns the orders for a sandbox of an image that a node has made ready.
func For(spec sandbox.Spec, image nodeapi.Image) Orders {
	command, env := spec.Bind(sandbox.Places{
		Host: "0.0.0.0", Port: spec.Port, Gateway: serviceURL(image.Gateway, firewall.GatewayPort), Environment: EnvironmentMount, Temp: "/tmp",
	})
	announceProxy(env, spec.Egress, image.Gateway)
	env["HOME"] = image.WorkDir
	switch {
	case len(command) > 0:
	case spec.Port != 0:
		command = image.Command
	default:
		command = IdleCommand
	}
	o := Orders{
		MilliCPU:    spec.Limits.MilliCPU,
		MemoryBytes: spec.Limits.MemoryBytes,
		Pids:        spec.Limits.Pids,
		Command:     command,
		Env:         env,
		Scratch:     ScratchFolders(spec.Limits, image),
		Egress:      spec.Egress,
		Resolver:    image.Gateway,

		NetworkBandwidth: spec.Limits.NetworkBandwidth,
		DiskBandwidth:    spec.Limits.DiskBandwidth,
	}
	if spec.Environment != nil {
		o.Environment = spec.Environment.Digest
	}
	return o
}

// ScratchFolders are where a sandbox with a read-only root may write, in memory.
func ScratchFolders(limits sandbox.Limits, image nodeapi.Image) []string {
	if limits.DiskBytes > 0 {
		return nil
	}
	return slices.Compact([]string{"/tmp", image.WorkDir})
}

func serviceURL(gateway netip.Addr, port uint16) string {
	return "http://" + netip.AddrPortFrom(gateway, port).String()
}

// announceProxy sets each variable in both cases, since programs differ in which
// they read. What the profile sets in either case wins.
func announceProxy(env map[string]string, policy egress.Policy, gateway netip.Addr) {
	if len(policy.Hosts) == 0 || policy.Internet {
		return
	}
	direct := []string{"localhost", "127.0.0.1", gateway.String()}
	for _, network := range policy.Networks {
		direct = append(direct, strings.TrimSuffix(network.String(), "/32"))
	}
	proxy := serviceURL(gateway, firewall.ProxyPort)
	for upper, value := range map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": strings.Join(direct, ",")} {
		lower := strings.ToLower(upper)
		value = cmp.Or(env[upper], env[lower], value)
		for _, name := range []string{upper, lower} {
			if _, own := env[name]; !own {
				env[name] = value
			}
		}
	}
}
