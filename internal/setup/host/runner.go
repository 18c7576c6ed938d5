package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/config"
)

// onDocker reports whether the node agent starts the sandboxes, with no Nomad.
func (m *machine) onDocker() bool {
	_, ok := m.config.Runner.(*config.Docker)
	return ok
}

// agentIsReady leaves it to the doctor to say whether the one node of runner "docker" is fit.
func (m *machine) agentIsReady(ctx context.Context) error {
	if err := runAll(ctx, []string{"systemctl", "is-active", agentUnit}); err != nil {
		return err
	}
	if !m.onDocker() {
		return m.nodeIsFit(ctx)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", m.config.Node.Socket)
	if err != nil {
		return err
	}
	return conn.Close()
}

// switchSteps clear away what the other runner has left. They come after the downloads,
// so that one which fails has ended no sandbox.
func (m *machine) switchSteps() []step {
	old, units := "docker", []string{hubUnit}
	if m.onDocker() {
		old, units = "nomad", []string{hubUnit, nomadUnit}
	}
	name := fmt.Sprintf("end the sandboxes of runner %q", old)
	end := step{
		name: name,
		rename: func(ctx context.Context) string {
			if ids, err := sandboxContainers(ctx); err == nil {
				return fmt.Sprintf("%s (%d live)", name, len(ids))
			}
			return name
		},
		done: func(context.Context) bool { return m.record.OnDocker == m.onDocker() },
		apply: func(ctx context.Context) error {
			// Not merely stopped, or a reboot would bring the old runner back.
			if err := removeUnits(ctx, units...); err != nil {
				return err
			}
			if err := removeSandboxesAndAgent(ctx); err != nil {
				return err
			}
			m.record.OnDocker = m.onDocker()
			return m.save()
		},
	}
	if m.onDocker() {
		return []step{end, m.removeNomadStep()}
	}
	return []step{end}
}

func sandboxContainers(ctx context.Context, flags ...string) ([]string, error) {
	ids, err := run(ctx, "docker", append([]string{"ps", "--quiet", "--filter", "label=sandhub.job"}, flags...)...)
	return strings.Fields(ids), err
}

// removeSandboxesAndAgent keeps the agent for as long as it may have to lift a killed sandbox's
// disk_bandwidth. It may be starting some meanwhile.
func removeSandboxesAndAgent(ctx context.Context) error {
	if err := removeSandboxes(ctx); err != nil {
		return err
	}
	if err := removeUnits(ctx, agentUnit); err != nil {
		return err
	}
	return removeSandboxes(ctx)
}

// removeSandboxes tries until none is left, since Docker may still be making or removing one.
func removeSandboxes(ctx context.Context) error {
	return await(ctx, time.Minute, func() error {
		ids, err := sandboxContainers(ctx, "--all")
		if err != nil || len(ids) == 0 {
			return err
		}
		_, err = run(ctx, "docker", append([]string{"rm", "--force", "--volumes"}, ids...)...)
		return errors.Join(fmt.Errorf("%d sandboxes are left in Docker", len(ids)), err)
	})
}

// removeNomadStep takes the authorities too, so that a node that was revoked is not let in by a later Nomad.
func (m *machine) removeNomadStep() step {
	paths := []string{nomadDir, nomadFile, nomadCerts, agentCerts, string(nomadAuthority), string(agentAuthority)}
	if slices.Contains(m.record.Installed, "Nomad") {
		paths = append(paths, ownNomad)
	}
	return step{
		name: "remove sandhub's Nomad, with its jobs and certificates",
		done: func(context.Context) bool {
			return !slices.ContainsFunc(paths, exists) && !exists(unitDir+"/"+nomadUnit) &&
				!slices.Contains(m.record.Installed, "Nomad") && m.record.NomadTokens.Management == ""
		},
		apply: func(ctx context.Context) error {
			if err := removeUnits(ctx, nomadUnit); err != nil {
				return err
			}
			unmountTasks(ctx)
			if err := removePaths(ctx, paths...); err != nil {
				return err
			}
			m.record.Installed = slices.DeleteFunc(m.record.Installed, func(program string) bool { return program == "Nomad" })
			m.record.NomadTokens = nomadTokens{}
			delete(m.record.Started, nomadUnit)
			return m.save()
		},
	}
}
