package convert

import "strings"

const (
	noWarehouse = "there is no STORAGE_URI to give sandboxes a credential for."
	ownNetwork  = "the node agent makes the sandboxes' network."
)

// noEquivalent says why a setting is not carried over.
var noEquivalent = map[string]string{
	"role_arn":           noWarehouse,
	"vend_credentials":   noWarehouse,
	"namespace":          "sandboxes run on Nomad, not on Kubernetes.",
	"deps_storage_class": "for shared environments, mount storage at /var/lib/sandhub-environments on each node.",
	"executor_backend":   "every sandbox runs on Nomad.",

	"ORDEC_HUB_SCOREBOARD":        "sandhub runs no JupyterHub services, so ORDeC does not list its competition course.",
	"ORDEC_HUB_USER_NETWORK":      ownNetwork,
	"ORDEC_HUB_CONNECT_IP":        ownNetwork,
	"ORDEC_HUB_BIND_IP":           "the hub takes Caddy's place. Behind another proxy, set listen.",
	"ORDEC_HUB_TRUSTED_PROXY_IPS": "the hub takes Caddy's place. Behind another proxy, set trusted_proxies.",
}

// runtimeClass maps a Docker runtime or a Kubernetes runtime class. It leaves a
// name that it does not know for the validation to refuse.
func (d *deployment) runtimeClass(runtime reading) reading {
	switch name := strings.ToLower(runtime.text); {
	case strings.Contains(name, "kata"):
		runtime.text = "kata"
	case strings.Contains(name, "gvisor"), strings.Contains(name, "runsc"):
		runtime.text = "gvisor"
	case name == "runc", name == "crun", strings.HasPrefix(name, "io.containerd.runc."):
		runtime.text, d.sharedKernel = "runc", true
		d.note("runc shares the host's kernel, so allow_shared_kernel is on. Use it only for testing.")
	}
	return runtime
}
