package host

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const (
	kataDir     = "/opt/kata"
	kataPartial = "/opt/.kata-partial"
	wrapperShim = "/usr/local/bin/containerd-shim-sandhub-kata-v2"
	kataShim    = kataDir + "/runtime-rs/bin/containerd-shim-kata-v2"
	systemBus   = "/run/dbus/system_bus_socket"
)

// checkKata refuses releases that leave a guest without a network, or fail under Docker 29.5.
func (m *machine) checkKata(ctx context.Context) error {
	if m.uses("kata") && m.isTheirs("Kata", kataDir) && (!exists(kata.Config) || !atLeast(ctx, 3, 32, kataShim, "--version")) {
		return fmt.Errorf("%s does not hold Kata 3.32 or later with runtime-rs. Upgrade it, or move it away for set-up to install its own.", kataDir)
	}
	return nil
}

func (m *machine) oldKataWarning(ctx context.Context, shim string) string {
	if !m.uses("kata") || !exists(shim) || atLeast(ctx, 4, 0, shim, "--version") {
		return ""
	}
	return "The Kata in " + kataDir + " is older than 4, and has not been tested. It gives each VM 2 GiB and a CPU more than its profile, " +
		"which are not reserved. Move it away for set-up to install " + kataVersion + "."
}

func (m *machine) kataSteps() []step {
	if !m.uses("kata") {
		return nil
	}
	return []step{
		m.installStep("Kata", kataVersion, func(context.Context) bool { return exists(kataShim) && exists(kata.Config) }, m.installKata),
		filesStep("write sandhub's settings for Kata", func() ([]file, error) {
			settings, err := kata.DropIn(kata.Config)
			return []file{{path: kata.DropInPath(kata.Config), content: append([]byte(managedNote), settings...), mode: 0o644}}, err
		}),
		{name: "start D-Bus, through which Kata makes its cgroups", done: func(context.Context) bool { return exists(systemBus) }, apply: startDBus},
		{
			name: "put the wrapper in front of Kata's shim",
			done: func(context.Context) bool {
				target, _ := os.Readlink(wrapperShim)
				return target == hostspec.NodeBinary && exists(wrapperShim+".real")
			},
			apply: func(ctx context.Context) error {
				return runAll(ctx, []string{"ln", "-sfn", hostspec.NodeBinary, wrapperShim}, []string{"ln", "-sfn", kataShim, wrapperShim + ".real"})
			},
		},
	}
}

func startDBus(ctx context.Context) error {
	if !succeeds(ctx, "systemctl", "cat", "dbus.service") {
		if err := aptInstall(ctx, "dbus"); err != nil {
			return err
		}
	}
	return runAll(ctx, []string{"systemctl", "start", "dbus.socket", "dbus.service"})
}

// installKata unpacks beside /opt/kata, so that a part is never taken for the whole.
func (m *machine) installKata(ctx context.Context) error {
	const project = "kata-containers/kata-containers/releases/"
	url := fmt.Sprintf("https://github.com/%sdownload/%s/kata-static-%[2]s-%s.tar.zst", project, kataVersion, runtime.GOARCH)
	if err := needProgram(ctx, "zstd", "zstd"); err != nil {
		return err
	}
	return m.download(ctx, url, "https://api.github.com/repos/"+project+"tags/"+kataVersion, func(path string) error {
		return runAll(ctx, []string{"rm", "-rf", kataPartial}, []string{"mkdir", "-p", kataPartial},
			[]string{"tar", "--zstd", "--no-same-owner", "-xf", path, "-C", kataPartial},
			[]string{"mv", "--no-target-directory", kataPartial + kataDir, kataDir}, []string{"rm", "-rf", kataPartial})
	})
}
