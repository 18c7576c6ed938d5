// Package doctor checks a deployed hub from outside, by logging in as people do
// and trying to break out of the sandboxes that it gets.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

// A Status is how a check came out.
type Status string

// A check is skipped only for want of room, which is no failure.
const (
	Passed  Status = "pass"
	Failed  Status = "fail"
	Skipped Status = "skip"
)

// A Result is the outcome of one check.
type Result struct {
	Check   string `json:"check"`
	Runtime string `json:"runtimeClass,omitempty"` // if a profile names one
	Spot    bool   `json:"spot,omitempty"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`

	// SharedKernel marks the failure that every runc sandbox has, and that an operator may have accepted.
	SharedKernel bool `json:"-"`
}

// A finding is an error that says how a check came out.
type finding struct {
	status      Status
	detail, fix string
}

func (f *finding) Error() string { return f.detail }

func failure(fix, format string, args ...any) error {
	return &finding{Failed, fmt.Sprintf(format, args...), fix}
}

func skip(why string) error { return &finding{status: Skipped, detail: "Not checked: " + why + "."} }

// checkTime outlasts the hub's own patience with a start, since the first comes before the pace is known.
const checkTime = 6 * time.Minute

const vmCheck = "vm"

// Run reports each result as it comes, and a line of progress while one is slow to
// come. Its error is for a hub that it cannot examine at all, or for definitions
// of its own that it could not remove.
func Run(ctx context.Context, hub *api.Client, report func(Result), progress func(string)) (err error) {
	profiles, err := removeLeftovers(ctx, hub)
	if err != nil {
		return err
	}
	// The room is counted before the doctor takes any.
	quiet := new(pace).narrate(ctx, "capacity", progress)
	capacity, capacityErr := checkCapacity(ctx, hub)
	quiet()

	for _, where := range settings(profiles) {
		v := &visit{hub: hub, setting: where, sandboxes: map[role]started{}}
		for _, check := range []struct {
			name string
			run  func(context.Context) (string, error)
		}{
			{"kernel", v.checkKernel}, {vmCheck, v.checkVM}, {"network", v.checkNetwork}, {"ownership", v.checkOwnership},
			{"idle", v.checkIdle}, {"limits", v.checkLimits},
		} {
			if check.name == vmCheck && !v.inVM {
				continue
			}
			quiet := v.narrate(ctx, check.name, progress)
			detail, err := v.unlessInTheWay(ctx, check.run)
			quiet()
			report(result(check.name, where, detail, err))
		}
		err = errors.Join(err, v.dismissAll(ctx))
	}
	report(result("capacity", setting{}, capacity, capacityErr))
	return err
}

func result(check string, where setting, detail string, err error) Result {
	r := Result{Check: check, Runtime: where.runtimeClass, Spot: where.spot, Status: Passed, Detail: detail}
	if found, ok := errors.AsType[*finding](err); ok {
		r.Status, r.Detail, r.Fix = found.status, found.detail, found.fix
	} else if err != nil {
		r.Status, r.Detail, r.Fix = Failed, err.Error(), "See the logs of the hub and the node agent."
	}
	r.SharedKernel = errors.Is(err, errSharedKernel)
	if r.Spot {
		r.Detail = "On spot nodes: " + r.Detail
	}
	return r
}

// A setting is what decides where a sandbox runs.
type setting struct {
	runtimeClass string // "" for the hub's default
	spot         bool
}

// settings lists those that the profiles use.
func settings(profiles []api.Profile) []setting {
	var all []setting
	for _, p := range profiles {
		s := setting{spot: p.Spot != nil && *p.Spot}
		if p.RuntimeClass != nil {
			s.runtimeClass = *p.RuntimeClass
		}
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	if len(all) == 0 {
		return []setting{{}}
	}
	slices.SortStableFunc(all, func(a, b setting) int { return cmp.Compare(a.runtimeClass, b.runtimeClass) })
	return all
}

var errInTheWay = skip("the cluster is full, and people are waiting for room")

// unlessInTheWay runs a check, and gives up its sandboxes as soon as anybody
// else waits for room.
func (v *visit) unlessInTheWay(ctx context.Context, check func(context.Context) (string, error)) (string, error) {
	ctx, stop := context.WithTimeout(ctx, v.stretch(checkTime))
	defer stop()
	ctx, giveWay := context.WithCancelCause(ctx)
	defer giveWay(nil)
	if v.peopleWait(ctx) {
		return "", errors.Join(errInTheWay, v.dismissAll(ctx))
	}
	go func() {
		for pause(ctx, min(v.stretch(time.Second), 5*time.Second)) == nil {
			if v.peopleWait(ctx) {
				giveWay(errInTheWay)
			}
		}
	}()
	detail, err := check(ctx)
	if errors.Is(context.Cause(ctx), errInTheWay) {
		return "", errors.Join(errInTheWay, v.dismissAll(ctx))
	}
	return detail, err
}

// peopleWait leaves out the warm pool, and those who lack only a GPU, which the doctor never holds.
func (v *visit) peopleWait(ctx context.Context) bool {
	all, _ := v.hub.Sandboxes(ctx)
	return slices.ContainsFunc(all, func(s api.Sandbox) bool {
		return s.WaitingFor != "" && s.WaitingFor != "GPU" && !s.Pooled && !isOwn(s.Workshop)
	})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
