package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"strconv"
)

const leastMemory = 1800 << 20 // what a machine of 2 GB has left

var (
	debianLike  = regexp.MustCompile(`(?m)^ID="?(debian|ubuntu)"?$`)
	totalMemory = regexp.MustCompile(`MemTotal:\s+(\d+) kB`)
)

// preflight finds all that stands in the way, and changes nothing.
func (m *machine) preflight(ctx context.Context) error {
	var problems []error
	refuse := func(condition bool, format string, args ...any) {
		if condition {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	release, _ := os.ReadFile("/etc/os-release")
	refuse(!debianLike.Match(release) || !exists("/run/systemd/system"), "This is not Debian or Ubuntu with systemd running.")
	refuse(runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64", "The machine is %s. Use amd64 or arm64.", runtime.GOARCH)

	meminfo, _ := os.ReadFile("/proc/meminfo")
	if found := totalMemory.FindSubmatch(meminfo); found != nil {
		kib, _ := strconv.ParseInt(string(found[1]), 10, 64)
		refuse(kib<<10 < leastMemory, "The machine has %d MiB of memory. Use one with 2 GB or more.", kib>>10)
	}
	if m.uses("kata") {
		kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
		if err == nil {
			_ = kvm.Close()
		}
		const otherwise = ` Or use runtime_class "gvisor".`
		refuse(err != nil, "Kata needs KVM (%v). Use bare metal, or turn on nested virtualisation."+otherwise, err)
		refuse(!exists("/dev/vhost-vsock") && !succeeds(ctx, "modprobe", "--dry-run", "vhost_vsock"),
			"Kata needs the kernel module vhost_vsock. Install the distribution's full kernel."+otherwise)
	}
	for unit, addresses := range m.addresses() {
		// One that runs has its addresses, and systemd has those of a hub that keeps crashing.
		// If it cannot have a new one, its restart says so.
		stored, _ := run(ctx, "systemctl", "show", "--value", "--property", "NFileDescriptorStore", unit)
		if count, _ := strconv.Atoi(stored); count > 0 || succeeds(ctx, "systemctl", "is-active", unit) {
			continue
		}
		for _, address := range addresses {
			if address == "" {
				continue
			}
			listener, err := net.Listen("tcp", address)
			if err == nil {
				_ = listener.Close()
			}
			refuse(err != nil, "%s needs an address that it cannot have (%v). Stop what uses it.", unit, err)
		}
	}
	_, err := m.storageSize()
	return errors.Join(append(problems, m.checkDocker(ctx), m.checkNomad(ctx), m.checkKata(ctx), m.checkGVisor(ctx), m.checkWarehouse(ctx), err)...)
}

func (m *machine) addresses() map[string][]string {
	all := map[string][]string{nomadUnit: {"127.0.0.1:4646"}}
	if m.invited != nil {
		all[agentUnit] = []string{":" + agentPort}
		return all
	}
	all[nomadUnit] = append(all[nomadUnit], ":4647", "127.0.0.1:4648")
	if m.onDocker() {
		delete(all, nomadUnit)
	}
	all[hubUnit] = []string{m.config.Listen}
	if m.config.HasAdmins() {
		all[hubUnit] = append(all[hubUnit], m.config.AdminListen)
	}
	if m.config.TLS != nil {
		all[hubUnit] = append(all[hubUnit], m.config.TLS.HTTPListen)
	}
	return all
}
