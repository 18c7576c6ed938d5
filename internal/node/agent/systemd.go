package agent

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// capUnit has systemd cap a unit's CPU until the next boot.
func capUnit(ctx context.Context, unit string, milliCPU int64) error {
	quota := fmt.Sprintf("CPUQuota=%d.%d%%", milliCPU/10, milliCPU%10)
	out, err := exec.CommandContext(ctx, "systemctl", "set-property", "--runtime", unit, quota).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) { // as in the agent's container
		return capUnitByBus(ctx, unit, milliCPU)
	} else if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func capUnitByBus(ctx context.Context, unit string, milliCPU int64) error {
	ctx, cancel := context.WithTimeout(ctx, securingTime)
	defer cancel()
	conn, err := systemd.NewSystemConnectionContext(ctx)
	if err != nil {
		return fmt.Errorf("the agent has neither systemctl nor D-Bus; in a container, mount /run/dbus at /var/run/dbus (%w)", err)
	}
	defer conn.Close()
	perSecond := time.Duration(milliCPU) * time.Millisecond
	return conn.SetUnitPropertiesContext(ctx, unit, true, systemd.Property{Name: "CPUQuotaPerSecUSec", Value: dbus.MakeVariant(uint64(perSecond.Microseconds()))})
}
