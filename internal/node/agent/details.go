package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/containerspec"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// details are what it takes to enter a running container.
type details struct {
	id      string
	pid     int
	isVM    bool
	life    context.Context // ends with the container
	runtime string          // Docker's name for it
	environ []string
	orders  orders.Orders
	stock   containerspec.Stock // zero behind the wrapper
	tenant  *tenant             // nil if it is cut off from the network, and then:
	cutOff  error

	unshaped error // why its network_bandwidth could not be set, for which it is cut off
	disk     diskCap

	rootIsUnbounded bool // it is a VM whose read-only root Kata shares writable, with no quota
}

// describe fails if the container has no orders.
func describe(life context.Context, c container.InspectResponse, record containerspec.Record) (d details, err error) {
	d = details{
		id: c.ID, life: life, pid: c.State.Pid, environ: c.Config.Env, runtime: c.HostConfig.Runtime,
		isVM: c.HostConfig.Runtime == nodeapi.KataRuntime || record.Class == nodeapi.Kata,
	}
	if record.Stock == nil {
		d.orders, err = orders.Find(c.Config.Env)
	} else {
		d.stock, d.orders = *record.Stock, record.Stock.OrdersFor(c.Config.Env)
		d.rootIsUnbounded = d.isVM && c.HostConfig.StorageOpt["size"] == ""
	}
	d.disk = findDiskCap(c, d.orders.DiskBandwidth, d.stock.Disks)
	return d, err
}

func (c *containers) inspect(life context.Context, id string) (details, error) {
	found, err := c.docker.ContainerInspect(life, id, client.ContainerInspectOptions{})
	if errdefs.IsNotFound(err) || life.Err() != nil || err == nil && !found.Container.State.Running {
		return details{}, sandbox.ErrNotRunning
	}
	if err != nil {
		return details{}, err
	}
	var record containerspec.Record
	if c.launcher != nil { // under Nomad, such a label could only be the image's
		record, _ = containerspec.ReadRecord(found.Container.Config.Labels)
	}
	d, err := describe(life, found.Container, record)
	c.noteDiskCap(d)
	var t *tenant
	if err == nil {
		t, err = newTenant(life, found.Container, d.orders)
	}
	if err == nil && t.bandwidth != 0 { // before the firewall lets its first frame through
		if err = firewall.Shape(t.link.Port, t.bandwidth); !errors.Is(err, firewall.ErrPortGone) {
			d.unshaped = err
		}
	}
	if err != nil {
		d.cutOff = fmt.Errorf("the sandbox is cut off from the network: %w", err)
		c.log.Debug("admitting a sandbox", "container", id, "error", d.cutOff) // usually it has just ended
		return d, nil
	}
	d.tenant = c.guard.admit(t)
	return d, nil
}
