package containerspec

import (
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/blkiodev"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
)

const hostname = "sandbox"

// EtcFiles stand in for Docker's own, which are writable, have no quota, and
// name a resolver that a guest kernel cannot reach. All sandboxes share them.
func EtcFiles(resolver netip.Addr) map[string]string {
	return map[string]string{
		"hostname":    hostname + "\n",
		"hosts":       "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
		"resolv.conf": "nameserver " + resolver.String() + "\n",
	}
}

// standInForWrapper makes the wrapper's edits through Docker's API. The image has lost its VOLUMEs before.
func standInForWrapper(config *container.Config, host *container.HostConfig, p Plan, o orders.Orders) *Stock {
	stock := &Stock{Orders: o, User: p.Image.User, WorkDir: p.Image.WorkDir}
	stock.Orders.Command, stock.Orders.Env = nil, nil

	config.Hostname, config.Entrypoint, config.Env = hostname, o.Command, o.Environ(nil)
	if o.Idles() {
		uid, gid, _ := strings.Cut(p.Image.User, ":")
		owner, _ := strconv.ParseUint(uid, 10, 32)
		config.Entrypoint, config.WorkingDir = orders.HeedfulIdleCommand, "/"
		if owner != 0 { // Docker gives an exec only the capabilities of the first process
			config.User = strconv.Itoa(int(orders.IdleUser(uint32(owner)))) + ":" + gid
		}
	}
	for _, name := range slices.Sorted(maps.Keys(EtcFiles(o.Resolver))) {
		host.Mounts = append(host.Mounts, readOnly(filepath.Join(p.EtcDir, name), "/etc/"+name))
	}
	if p.HasInner {
		host.Mounts = append(host.Mounts, readOnly(orders.InnerSource, inner.Program))
	}
	if o.Environment != "" {
		host.Mounts = append(host.Mounts, readOnly(envstore.NodeRoot.Files(o.Environment), orders.EnvironmentMount))
	}
	for _, disk := range p.Disks {
		stock.Disks = append(stock.Disks, disk.Number)
		host.BlkioDeviceReadBps = append(host.BlkioDeviceReadBps, &blkiodev.ThrottleDevice{Path: disk.Path, Rate: uint64(o.DiskBandwidth)})
	}
	host.BlkioDeviceWriteBps = host.BlkioDeviceReadBps
	host.SecurityOpt = append(host.SecurityOpt, "seccomp="+seccompProfile(p.Class == nodeapi.Kata))
	if p.Class == nodeapi.Kata {
		stock.Dotted = fitVM(config, host, p, o)
	}
	return stock
}

func readOnly(source, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: true}
}

// fitVM returns the names of the variables that it has had to change.
func fitVM(config *container.Config, host *container.HostConfig, p Plan, o orders.Orders) (dotted []string) {
	host.Annotations = kata.SizeAnnotations(o.MemoryBytes, orders.CPUPeriod, o.CPUQuota())
	if host.ReadonlyRootfs && p.RootQuota > 0 { // which Kata shares writable
		host.StorageOpt = sized(p.RootQuota)
	}
	plain := config.Env
	config.Entrypoint, config.Env = kata.KeepSpace(config.Entrypoint, plain)
	for i, entry := range config.Env {
		if name, _, _ := strings.Cut(entry, "="); entry != plain[i] {
			dotted = append(dotted, name)
		}
	}
	return dotted
}
