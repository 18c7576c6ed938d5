package wrapper

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/node/orders"
)

func TestTheThrottleHookFollowsDockersOwn(t *testing.T) {
	self, _ := os.Executable()
	dockers := hook{Path: "/dockerd"}
	own := hook{Path: self, Args: []string{"sandhub", "wrapper", "throttle", "5000", "7:0", "8:16"}, Timeout: 60}
	disks := map[string][]string{"/data/c1/hostname": {"7:0", "8:16"}}
	for k, want := range map[kernel]map[string][]hook{
		hostKernel:   {"prestart": {dockers, own}},
		gVisorKernel: {"prestart": {dockers, own}},
		guestKernel:  {"prestart": {dockers}, "createContainer": {own}},
	} {
		config := parse(t, `{"hooks": {"prestart": [{"path": "/dockerd"}]},
			"mounts": [{"destination": "/alloc", "source": "/nomad"}, {"destination": "/etc/hostname", "source": "/data/c1/hostname"}]}`)
		err := addThrottleHook(config, 5000, k, func(file string) ([]string, error) { return disks[file], nil })
		if got, _ := get[map[string][]hook](config, "hooks"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("kernel %d got %v, %v", k, got, err)
		}
	}
}

func TestADiskCapWithNoDiskIsRefused(t *testing.T) {
	o := orders.Orders{MilliCPU: 1, MemoryBytes: 1, Command: []string{"sh"}, DiskBandwidth: 5000}
	for mounts, want := range map[string]string{
		`[]`: "Docker mounts no /etc/hostname",
		`[{"destination": "/etc/hostname", "source": "/dev/null"}]`: "no block device is under /dev/null",
	} {
		config := fmt.Appendf(nil, `{"process": {"env": ["SANDHUB_ORDERS=%s"]}, "mounts": %s}`, o.Encode(), mounts)
		if _, _, err := edit(config, hostKernel, "/bundle"); err == nil || !strings.Contains(err.Error(), "disk_bandwidth cannot be enforced: "+want) {
			t.Errorf("%s: got %v", mounts, err)
		}
	}
}
