package wrapper

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/sandhub/sandhub/internal/node/orders"
)

// An image has a say in the mounts, through its volumes.
func FuzzMounts(f *testing.F) {
	f.Add(`[{"destination": "/alloc", "type": "bind"}, {"destination": "/v", "type": "none", "options": ["rbind"]}, null]`)
	f.Add(`[{"destination": "/etc/hosts", "type": "bind", "options": ["ro", "rw"]}, {"destination": "/work", "type": "tmpfs"}]`)
	f.Fuzz(func(t *testing.T, mounts string) {
		if !json.Valid([]byte(mounts)) {
			return
		}
		config := fmt.Appendf(nil, `{"process": {"env": ["SANDHUB_ORDERS=%s"]}, "mounts": %s}`, someOrders.Encode(), mounts)
		config, _, err := edit(config, hostKernel, "/bundle")
		if err != nil {
			return
		}
		var edited struct{ Mounts []object }
		if err := json.Unmarshal(config, &edited); err != nil {
			t.Fatal(err)
		}
		for _, mount := range edited.Mounts {
			target, _ := get[string](mount, "destination")
			kind, _ := get[string](mount, "type")
			options, _ := get[[]string](mount, "options")
			has := func(option string) bool { return slices.Contains(options, option) }
			source, _ := get[string](mount, "source")
			if (kind == "bind" || has("bind") || has("rbind")) && ((!slices.Contains(dockerFiles, target) && source != orders.InnerSource) || !has("ro") || has("rw")) {
				t.Errorf("%s is bound from the host, with %q", target, options)
			}
		}
	})
}
