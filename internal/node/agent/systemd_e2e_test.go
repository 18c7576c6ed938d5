//go:build e2e

package agent

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

func TestWithoutSystemctlAUnitIsCappedOverDBus(t *testing.T) {
	address := "unix:path=" + t.TempDir() + "/bus"
	bus := exec.CommandContext(t.Context(), "dbus-daemon", "--session", "--print-address", "--address", address)
	t.Setenv("DBUS_SYSTEM_BUS_ADDRESS", address)
	t.Setenv("PATH", t.TempDir())
	group := cgroup{dir: "/nowhere/docker-c1.scope"}
	if err := group.capCPU(t.Context(), 2255); err == nil || !strings.Contains(err.Error(), "mount /run/dbus") {
		t.Errorf("with no bus: %v", err)
	}

	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ready, err := bus.StdoutPipe()
	must(err)
	must(bus.Start())
	t.Cleanup(func() { _ = bus.Wait() })
	_, err = bufio.NewReader(ready).ReadString('\n')
	must(err)
	manager, err := dbus.Connect(address)
	must(err)
	defer manager.Close()
	asked := make(chan string, 1)
	must(manager.ExportMethodTable(map[string]any{"SetUnitProperties": func(unit string, runtime bool, set []systemd.Property) *dbus.Error {
		asked <- fmt.Sprint(unit, " ", runtime, " ", set)
		return nil
	}}, "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"))
	_, err = manager.RequestName("org.freedesktop.systemd1", 0)
	must(err)

	must(group.capCPU(t.Context(), 2255))
	if got, want := <-asked, "docker-c1.scope true [{CPUQuotaPerSecUSec @t 2255000}]"; got != want {
		t.Errorf("systemd was asked %q, want %q", got, want)
	}
}
