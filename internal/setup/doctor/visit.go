package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A role is what one of the doctor's sandboxes is for. Each has a profile and a
// workshop of its own, so it takes no seat of anybody's.
type role string

const (
	subject   role = "subject"
	neighbour role = "neighbour"
	sleeper   role = "sleeper"
	burner    role = "burner"
	writer    role = "writer"
)

// The limits under test.
const (
	cpuLimit    = 0.15 // so low that even a busy node would give an uncapped burner more
	memoryLimit = 256 << 20
	diskLimit   = 128 << 20 // where ordinary btrfs quotas count the image, it takes half
	idleSeconds = 2
)

// A visit is the doctor's sandboxes in one setting. It holds two at most.
type visit struct {
	setting
	pace
	inVM      bool   // as the check of the kernel found
	ranOn     string // the node of its latest sandbox
	hub       *api.Client
	sandboxes map[role]started
}

type started struct {
	name  string // of its profile and its workshop
	guest *guest
	err   error
}

// get starts the sandbox for a role, the first time that it is needed.
func (v *visit) get(ctx context.Context, r role) (*guest, error) {
	s, known := v.sandboxes[r]
	if !known {
		s.name = fmt.Sprintf("%s%d-%s-%s", namePrefix, time.Now().Unix(), strings.ToLower(rand.Text()[:4]), r)
		v.setActivity("starting a sandbox")
		began := time.Now()
		if s.guest, s.err = v.start(ctx, s.name, v.profile(r)); s.err == nil {
			v.sawStart(time.Since(began))
			if v.ranOn = s.guest.sandbox.Node; v.node != "" && v.ranOn != "" && v.ranOn != v.node {
				s.err = skip("the hub put the doctor's sandbox on " + v.ranOn + ", as one of an earlier release may")
			}
		}
		v.setActivity("checking")
		v.sandboxes[r] = s
	}
	return s.guest, s.err
}

func (v *visit) profile(r role) api.ProfileSpec {
	spec := api.ProfileSpec{
		Image: new(sandbox.ProbeImage), RuntimeClass: &v.runtimeClass, Spot: &v.spot, IdleTimeout: new(3600.0),
		CPU:        new("750m"), // a VM then has one CPU, and boots sooner
		CPUReserve: new("10m"), Memory: new(strconv.Itoa(memoryLimit)),
		App: &api.App{Command: []string{"/sandhub", "probe"}, StripPrefix: new(true)},
	}
	if v.root {
		spec.User = new(sandbox.Root)
	}
	if v.node != "" {
		spec.Env = map[string]string{sandbox.ProbeNodeVariable: v.node}
	}
	switch r {
	case sleeper:
		spec.IdleTimeout = new(float64(idleSeconds))
	case burner:
		spec.CPU = new(fmt.Sprint(cpuLimit))
	case writer:
		spec.Disk = new(strconv.Itoa(diskLimit))
	}
	return spec
}

func (v *visit) start(ctx context.Context, name string, spec api.ProfileSpec) (*guest, error) {
	if _, err := v.hub.PutProfile(ctx, name, spec); err != nil {
		return nil, err
	}
	capacity, err := capacityOf(ctx, v.hub)
	if err != nil {
		return nil, err
	}
	for _, c := range capacity {
		switch {
		case c.Profile != name:
		case c.Problem != "" && v.node != "": // a start would wait for the node to come back
			return nil, failure(c.Problem, "A sandbox could not start.")
		case c.Total > 0 && c.Free == 0:
			return nil, errFull
		}
	}
	w, err := v.hub.PutWorkshop(ctx, name, api.WorkshopSpec{Profiles: []string{name}, Key: new(rand.Text())})
	if err != nil {
		return nil, err
	}
	return join(ctx, v.hub, w, &v.pace)
}

var errFull = skip("there is no room for a sandbox")

// capacityOf is patient, since a node that has just been set up takes some
// seconds to be known to Nomad's scheduler.
func capacityOf(ctx context.Context, hub *api.Client) ([]api.Capacity, error) {
	for deadline := time.Now().Add(time.Minute); ; {
		all, err := hub.Capacity(ctx)
		refusal, refused := errors.AsType[*api.Error](err)
		if refused && refusal.Status == http.StatusNotImplemented {
			return nil, failure(`Run the hub with a runner "docker" or "nomad" block.`, "The hub has the process runner, which isolates nothing.")
		}
		if !refused || time.Now().After(deadline) || pause(ctx, time.Second) != nil {
			return all, err
		}
	}
}

// endSandbox ends a role's sandbox, and waits until its room is free.
func (v *visit) endSandbox(ctx context.Context, r role) error {
	s, known := v.sandboxes[r]
	if !known {
		return nil
	}
	v.setActivity("stopping a sandbox")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), v.scaleTimeout(time.Minute))
	defer cancel()
	if err := remove(ctx, v.hub, s.name); err != nil {
		return err
	}
	delete(v.sandboxes, r)
	if s.guest == nil {
		return nil
	}
	_, err := s.guest.awaitEnd(ctx)
	return err
}

func (v *visit) endSandboxes(ctx context.Context) (err error) {
	for r := range v.sandboxes {
		err = errors.Join(err, v.endSandbox(ctx, r))
	}
	return err
}

const namePrefix = "sandhub-doctor-"

func isOwn(name string) bool { return strings.HasPrefix(name, namePrefix) }

func remove(ctx context.Context, hub *api.Client, name string) error {
	for _, del := range []func(context.Context, string) error{hub.DeleteWorkshop, hub.DeleteProfile} {
		if err := del(ctx, name); err != nil && !api.IsNotFound(err) {
			return fmt.Errorf("removing the doctor's profile and workshop %s: %w", name, err)
		}
	}
	return nil
}

// removeLeftovers clears up after a doctor that was killed, and returns the
// hub's own profiles.
func removeLeftovers(ctx context.Context, hub *api.Client) ([]api.Profile, error) {
	profiles, err := hub.Profiles(ctx)
	for _, p := range profiles {
		var made int64
		if _, notOwn := fmt.Sscanf(p.Name, namePrefix+"%d-", &made); notOwn == nil && time.Since(time.Unix(made, 0)) > time.Hour {
			err = errors.Join(err, remove(ctx, hub, p.Name))
		}
	}
	return slices.DeleteFunc(profiles, func(p api.Profile) bool { return isOwn(p.Name) }), err
}
