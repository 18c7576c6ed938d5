// Package host turns a Debian or Ubuntu machine into a hub or a further node.
//
// Set-up is a list of steps, each of which can tell whether it is done. So a
// second run changes nothing, an interrupted one resumes, and a dry run and the
// status are the same list, not taken.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

// Where things are on a machine.
const (
	etcDir     = "/etc/sandhub"
	privateDir = etcDir + "/private" // root's alone
	configFile = etcDir + "/sandhub.hcl"
	nomadFile  = etcDir + "/nomad.hcl"
	dataDir    = "/var/lib/sandhub"
	nomadDir   = "/var/lib/sandhub-nomad"
	unitDir    = "/etc/systemd/system"
	hubUser    = "sandhub"
)

// Setup makes the machine what the request says, and reports each step that it
// takes. A dry run only reports them.
func Setup(ctx context.Context, req hostspec.Request, dryRun bool, progress io.Writer) error {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(progress, format+"\n", args...) }
	unlock, err := lock()
	if err != nil {
		return err
	}
	defer unlock()
	syscall.Umask(0o022) // a stricter one would shut the hub out of /etc/sandhub
	m, err := newMachine(req.Spec, req.KeepSecrets)
	if err != nil {
		return err
	}
	if req.SQLBinary == "" {
		if err := checkNotPlanted(ownBinary, besideSelf(hostspec.SQLBinary)); err != nil {
			return err
		}
	}
	if m.sqlBinary, err = filepath.Abs(cmp.Or(req.SQLBinary, besideSelf(hostspec.SQLBinary))); err != nil {
		return err
	}
	var nodeWarning string
	m.nodeBinary, nodeWarning, err = chooseNodeBinary(ctx, ownBinary, req.NodeBinary, besideSelf(hostspec.NodeBinary))
	if err := errors.Join(err, m.preflight(ctx)); err != nil {
		return fmt.Errorf("nothing was changed, because:\n%w", err)
	}
	for _, warning := range []string{nodeWarning, m.oldKataWarning(ctx, kataShim)} {
		if warning != "" {
			say("%s%s", hostspec.WarningPrefix, warning)
		}
	}
	if left := m.record.Spec.Nodes; m.onDocker() && len(left) > 0 {
		say("%sThe further nodes (%s) lose their hub. To end their sandboxes, run `sandhub host remove` on each.", hostspec.WarningPrefix, strings.Join(left, ", "))
	}
	for _, name := range m.revoked() {
		if !slices.Contains(agentAuthority.Nodes(), name) {
			say("%srevoked_nodes has %q, which this hub never invited. Check the name in `sandhub nodes`.", hostspec.WarningPrefix, name)
		}
	}
	if dryRun {
		foreseen := foresee(ctx, m.steps(req.Images))
		for _, name := range foreseen {
			say("Would %s", name)
		}
		if len(foreseen) == 0 {
			say(nothingToChange)
		}
		return nil
	}
	before := maps.Clone(m.record.NomadTokens.Nodes)
	err = take(ctx, m.steps(req.Images), say)
	for _, name := range m.record.NomadTokens.replacedSince(before) {
		say("%sThe node %s has a new join token, since its Nomad token was deleted. Its agent cannot start again until it is set up with that.", hostspec.WarningPrefix, name)
	}
	if err != nil {
		return err
	}
	return m.examine(ctx, say)
}

// ErrNotSetUp is Inspect's answer on a machine that sandhub has not touched.
var ErrNotSetUp = errors.New("this machine is not set up")

// Inspect compares the machine with what it was last asked to be.
func Inspect(ctx context.Context) (hostspec.Status, error) {
	m, err := storedMachine()
	if err != nil {
		return hostspec.Status{}, err
	}
	status := hostspec.Status{
		Binary: fileDigest(hostspec.Binary), NodeBinary: fileDigest(hostspec.NodeBinary), SQLBinary: fileDigest(hostspec.SQLBinary),
		Settings: m.spec.Digest(), Pending: foresee(ctx, m.steps(nil)), Images: m.loadedImages(ctx), Invites: map[string]string{},
	}
	for _, name := range m.spec.Nodes {
		if token, err := m.invite(name); err == nil {
			status.Invites[name] = token
		}
	}
	return status, nil
}

// lock keeps two set-ups apart. It locks a folder, so that it writes nothing.
func lock() (unlock func(), err error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("this needs root. Run it with sudo")
	}
	dir, err := os.Open(unitDir)
	if err != nil {
		return nil, fmt.Errorf("this needs Debian or Ubuntu, with systemd: %w", err)
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(errors.New("another `sandhub host` is at work on this machine. Wait for it"), dir.Close())
	}
	return func() { _ = dir.Close() }, nil
}

func (m *machine) steps(images []hostspec.Image) []step {
	steps := append([]step{m.recordStep(images)}, m.ownSteps()...)
	steps = append(steps, m.programSteps()...)
	steps = append(steps, m.kataSteps()...)
	steps = append(steps, m.gVisorSteps()...)
	steps = append(steps, m.warehouseSteps()...)
	steps = append(steps, m.dockerSteps()...)
	if !m.onDocker() {
		steps = append(steps, m.certificateSteps()...)
		steps = append(steps, m.nomadSteps()...)
	}
	for _, image := range images {
		steps = append(steps, m.imageStep(image))
	}
	if m.spec.BuildDefaultImage {
		steps = append(steps, buildStep())
	}
	steps = append(steps, m.switchSteps()...)
	return append(steps, m.sandhubSteps()...)
}
