// Package doctor checks a deployed hub from outside, by logging in as people do
// and trying to break out of the sandboxes that it gets.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandhub/sandhub/hubserver/api"
)

// A Status is how a check came out.
type Status string

// A check is skipped for want of room, or on a node that is out of service. That is no failure.
const (
	Passed  Status = "pass"
	Failed  Status = "fail"
	Skipped Status = "skip"
)

// A Result is the outcome of one check.
type Result struct {
	Check   string `json:"check"`
	Node    string `json:"node,omitempty"`
	Runtime string `json:"runtimeClass,omitempty"` // if a profile names one
	Spot    bool   `json:"spot,omitempty"`
	Root    bool   `json:"root,omitempty"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`

	// SharedKernel marks the failure that every runc sandbox has, and that an operator may have accepted.
	SharedKernel bool `json:"-"`
}

// String is the result as a line, without its fix.
func (r Result) String() string {
	if r.Runtime != "" {
		r.Check += " (" + r.Runtime + ")"
	}
	if r.Root {
		r.Check += " as root"
	}
	return fmt.Sprintf("%s  %-9s  %s", strings.ToUpper(string(r.Status)), label(r.Check, r.Node), r.Detail)
}

func label(check, node string) string {
	if node == "" {
		return check
	}
	return fmt.Sprintf("%-9s  %s", check, node)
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

// CapacityCheck is the one check that is of the whole cluster.
const CapacityCheck = "capacity"

// nodesAtOnce is under a hub's default max_starts, so that people still get a turn.
const nodesAtOnce = 8

// Run checks every node, or only the one that is named. It reports the results
// node by node, and a line of progress while one is slow to come; those calls do
// not overlap. Its error is for a hub that it cannot examine at all, or for
// definitions of its own that it could not remove.
func Run(ctx context.Context, hub *api.Client, node string, report func(Result), progress func(string)) error {
	profiles, err := removeLeftovers(ctx, hub)
	if err != nil {
		return err
	}
	var speaking sync.Mutex
	say := func(line string) {
		speaking.Lock()
		defer speaking.Unlock()
		progress(line)
	}
	var capacity Result
	if node == "" {
		// The room is counted before the doctor takes any.
		quiet := new(pace).reportProgress(ctx, CapacityCheck, say)
		detail, err := checkCapacity(ctx, hub)
		quiet()
		capacity = result(CapacityCheck, setting{}, detail, err)
	}
	targets, err := findTargets(ctx, hub, settings(profiles), node)
	if err != nil {
		return err
	}

	results, errs := make([]chan Result, len(targets)), make([]error, len(targets))
	for i, t := range targets {
		results[i] = make(chan Result, 1+len(t.settings)*len(checks)) // so that none waits to be reported
	}
	go func() {
		var examining errgroup.Group
		examining.SetLimit(nodesAtOnce)
		for i, t := range targets {
			examining.Go(func() error {
				defer close(results[i])
				errs[i] = t.examine(ctx, hub, results[i], say)
				return nil
			})
		}
	}()
	for _, ofNode := range results {
		for r := range ofNode {
			speaking.Lock()
			report(r)
			speaking.Unlock()
		}
	}
	if node == "" {
		report(capacity)
	}
	return errors.Join(errs...)
}

var checks = []struct {
	name string
	run  func(*visit, context.Context) (string, error)
}{
	{"kernel", (*visit).checkKernel}, {vmCheck, (*visit).checkVM}, {"network", (*visit).checkNetwork},
	{"ownership", (*visit).checkOwnership}, {"idle", (*visit).checkIdle}, {"limits", (*visit).checkLimits},
}

func (t target) examine(ctx context.Context, hub *api.Client, results chan<- Result, progress func(string)) (err error) {
	if t.why != nil {
		results <- result(nodeCheck, setting{node: t.node}, "", t.why)
	}
	for _, where := range t.settings {
		v := &visit{hub: hub, setting: where, sandboxes: map[role]started{}}
		for _, check := range checks {
			if check.name == vmCheck && !v.inVM {
				continue
			}
			quiet := v.reportProgress(ctx, label(check.name, t.node), progress)
			detail, err := v.runUnlessPeopleWait(ctx, func(ctx context.Context) (string, error) { return check.run(v, ctx) })
			quiet()
			where.node = cmp.Or(t.node, v.ranOn)
			results <- result(check.name, where, detail, err)
		}
		err = errors.Join(err, v.endSandboxes(ctx))
	}
	return err
}

func result(check string, where setting, detail string, err error) Result {
	r := Result{Check: check, Node: where.node, Runtime: where.runtimeClass, Spot: where.spot, Root: where.root, Status: Passed, Detail: detail}
	if found, ok := errors.AsType[*finding](err); ok {
		r.Status, r.Detail, r.Fix = found.status, found.detail, found.fix
	} else if err != nil {
		r.Status, r.Detail, r.Fix = Failed, err.Error(), "See the logs of the hub and the node agent."
	}
	r.SharedKernel = errors.Is(err, errSharedKernel)
	return r
}

var errInTheWay = skip("the cluster is full, and people are waiting for room")

// runUnlessPeopleWait runs a check, and gives up its sandboxes as soon as anybody
// else waits for room.
func (v *visit) runUnlessPeopleWait(ctx context.Context, check func(context.Context) (string, error)) (string, error) {
	ctx, stop := context.WithTimeout(ctx, v.scaleTimeout(checkTime))
	defer stop()
	ctx, giveWay := context.WithCancelCause(ctx)
	defer giveWay(nil)
	if v.peopleWait(ctx) {
		return "", errors.Join(errInTheWay, v.endSandboxes(ctx))
	}
	go func() {
		for pause(ctx, min(v.scaleTimeout(time.Second), 5*time.Second)) == nil {
			if v.peopleWait(ctx) {
				giveWay(errInTheWay)
			}
		}
	}()
	detail, err := check(ctx)
	if errors.Is(context.Cause(ctx), errInTheWay) {
		return "", errors.Join(errInTheWay, v.endSandboxes(ctx))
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
