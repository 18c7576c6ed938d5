package faulttest

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// eventually tries until check passes, finds a violation, or has had the world's patience.
func (r *run) eventually(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	var last error
	for began := time.Now(); ; {
		err := check(ctx)
		if err == nil || isViolation(err) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err // a try that was cut short says little
		}
		if ctx.Err() != nil {
			return fmt.Errorf("after %v: %w", r.Patience, last)
		}
		time.Sleep(max(200*time.Millisecond, time.Since(began)/10))
	}
}

// checkOutage runs while the cluster's API is down.
func (r *run) checkOutage(ctx context.Context) error {
	for _, p := range r.people {
		if p.sandbox != "" && !p.touched {
			if err := r.visit(ctx, p); err != nil {
				return fmt.Errorf("a running sandbox is out of reach: %w", err)
			}
		}
	}
	var p *person
	for range poolSize + 1 { // the last finds the pool empty
		p = r.newcomer()
		if err := r.login(ctx, p); err != nil {
			return err
		}
	}
	return r.eventually(ctx, func(ctx context.Context) error {
		answer, err := r.ask(ctx, p, p.prefix(), nil)
		if err == nil && (answer.status != http.StatusAccepted || !strings.Contains(answer.body, " in line.")) {
			err = fmt.Errorf("a newcomer is not waiting in line, and gets %d: %s", answer.status, answer.body)
		}
		return err
	})
}

// settle waits until everybody has a running sandbox again, and nothing else is left.
func (r *run) settle(fault Fault) error {
	began := time.Now()
	var live map[string]api.Sandbox
	err := r.eventually(r.ctx, func(ctx context.Context) (err error) {
		if err := errors.Join(r.checkPeople(ctx), r.checkJobs(ctx, fault), r.checkEdit(ctx)); err != nil {
			return err
		}
		if !r.notebook.deleted {
			if err := r.cell(ctx, "settled"); err != nil {
				return err
			}
		}
		if live, err = r.checkFleet(ctx); err != nil {
			return err
		}
		return errors.Join(r.checkTraces(live), r.checkUsage(ctx, live))
	})
	if err != nil {
		return err
	}
	r.people = slices.DeleteFunc(r.people, func(p *person) bool { return p.seat == "" || p.left })
	for _, s := range live {
		if at := slices.IndexFunc(r.people, func(p *person) bool { return p.seat == s.Owner }); at >= 0 {
			err = errors.Join(err, r.checkTenancy(&r.people[at].tenancy, s.ID, fault))
		} else if s.Notebook == notebookID {
			err = errors.Join(err, r.checkTenancy(&r.notebook.tenancy, s.ID, fault))
		}
	}
	for id := range r.ran {
		if _, is := live[id]; !is {
			r.accounted[id] = true
			delete(r.ran, id)
		}
	}
	r.unanswered, r.settledAt = 0, began
	return errors.Join(err, r.checkStrangers())
}

// checkPeople does as people would: it repeats a logout that got no answer, and
// starts a sandbox that has ended again.
func (r *run) checkPeople(ctx context.Context) error {
	all, err := r.list(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, p := range r.people {
		at := slices.IndexFunc(all, func(s api.Sandbox) bool { return s.Owner == p.seat })
		switch {
		case p.seat == "" || p.left:
		case p.leaving:
			errs = append(errs, r.logout(ctx, p))
		case at >= 0 && all[at].State == api.StateEnded:
			if all[at].Reason.Cause != "left-line" { // nobody here keeps a waiting page open
				p.ended = append(p.ended, all[at].ID)
			}
			_, err := r.submit(ctx, p, "/hub/restart", url.Values{"sandbox": {all[at].ID}})
			errs = append(errs, err, fmt.Errorf("the sandbox of %s has ended: %+v", p.seat, all[at].Reason))
		default:
			errs = append(errs, r.visit(ctx, p))
		}
	}
	return errors.Join(errs...)
}

// checkStrangers has each person knock at the next one's door.
func (r *run) checkStrangers() error {
	for i := 1; i < len(r.people); i++ {
		p, other := r.people[i-1], r.people[i]
		if answer, err := r.ask(r.ctx, p, other.prefix(), nil); err != nil {
			return err
		} else if !strings.HasSuffix(answer.location, "/hub/login") {
			return violated("%s gets %d from the sandbox of %s", p.seat, answer.status, other.seat)
		}
	}
	return nil
}

// checkTenancy holds a sandbox to ending only for its owner, or with the fault as its reason.
func (r *run) checkTenancy(t *tenancy, now string, fault Fault) error {
	was := *t
	*t = tenancy{sandbox: now}
	if was.restarted && was.sandbox == now {
		return violated("the restart of sandbox %s was acknowledged, and it still runs", now)
	}
	if was.sandbox != "" && was.sandbox != now && !was.touched {
		was.ended = append(was.ended, was.sandbox)
	}
	for _, id := range was.ended {
		s, err := r.API.Sandbox(r.ctx, id)
		if err != nil {
			return err
		} else if !fault.explains(s) {
			return violated("the %s sandbox %s has ended, for a reason that is not the fault's: %+v", s.Kind, id, s.Reason)
		}
	}
	return nil
}

func (f Fault) explains(s api.Sandbox) bool {
	if f.Loses == "" || s.Reason == nil {
		return false
	}
	cause := sandbox.Cause(s.Reason.Cause)
	return cause == sandbox.StartFailed || (cause == sandbox.Lost && strings.Contains(s.Reason.Detail, f.Loses))
}

func (r *run) checkJobs(ctx context.Context, fault Fault) error {
	for id, mark := range r.jobs {
		job, err := r.user.Job(ctx, id, 0)
		switch {
		case api.IsNotFound(err):
			return violated("the job %s was acknowledged, and is lost", id)
		case err != nil:
			return err
		case job.State != api.StateEnded:
			return fmt.Errorf("the job %s is %s", id, job.State)
		case job.ExitCode != nil && *job.ExitCode == 0 && job.Output == mark+"\n":
			r.ran[job.Sandbox] = true
		case !fault.explains(api.Sandbox{Reason: job.Reason}):
			return violated("the job %s printed %q in place of %q, and ended with %+v", id, job.Output, mark, job.Reason)
		}
		delete(r.jobs, id)
	}
	return nil
}

func (r *run) checkEdit(ctx context.Context) error {
	p, err := r.API.Profile(ctx, seatProfile)
	if edit, _ := strconv.Atoi(p.Env[editVariable]); err == nil && edit < r.savedEdit {
		return violated("edit %d of the profile was acknowledged, and the hub has edit %d", r.savedEdit, edit)
	}
	return err
}

// checkFleet returns the live sandboxes by id, if each runs and has a reason to.
func (r *run) checkFleet(ctx context.Context) (map[string]api.Sandbox, error) {
	all, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	wanted := map[string]int{}
	if r.Seat.WarmPoolSize != nil {
		wanted["the pool"] = poolSize
	}
	if !r.notebook.deleted {
		wanted["the notebook"] = 1
	}
	for _, p := range r.people {
		if p.seat != "" && !p.left {
			wanted[p.seat] = 1
		}
	}
	live, got := map[string]api.Sandbox{}, map[string]int{}
	for _, s := range all {
		holder := s.Owner
		switch {
		case s.State == api.StateEnded:
			continue
		case s.State != api.StateRunning:
			return nil, fmt.Errorf("the %s sandbox %s is %s (%s%s)", s.Kind, s.ID, s.State, s.Outage, s.WaitingFor)
		case s.Pooled:
			holder = "the pool"
		case s.Notebook == notebookID:
			holder = "the notebook"
		case s.Kind == "seat" && wanted[holder] == 0:
			return nil, r.stopStray(ctx, s)
		}
		live[s.ID] = s
		got[holder]++
	}
	if !maps.Equal(got, wanted) {
		return nil, fmt.Errorf("the running sandboxes are %v, and should be %v", got, wanted)
	}
	return live, nil
}

// stopStray stands in for the idle timeout of a seat whose login got no answer.
func (r *run) stopStray(ctx context.Context, s api.Sandbox) error {
	if !r.strays[s.Owner] {
		if r.unanswered--; r.unanswered < 0 || slices.ContainsFunc(r.people, func(p *person) bool { return p.seat == s.Owner }) {
			return violated("sandbox %s runs for %s, who has left or never came", s.ID, s.Owner)
		}
		r.strays[s.Owner] = true
		r.tally["seats of unanswered logins"]++
	}
	_, err := r.API.StopSandbox(ctx, s.ID)
	return errors.Join(err, fmt.Errorf("sandbox %s has no browser", s.ID))
}

func (r *run) checkTraces(live map[string]api.Sandbox) error {
	traces, err := r.Traces()
	errs, found := []error{err}, map[string]bool{}
	once := map[[2]string]string{}
	for _, trace := range traces {
		s, is := live[trace.Sandbox]
		found[trace.Sandbox] = true
		switch held := [2]string{trace.Kind, trace.Owner}; {
		case trace.Owner != "" && once[held] != "":
			errs = append(errs, fmt.Errorf("%s has two sandboxes: %s and %s", trace.Owner, once[held], trace.Sandbox))
		case !is:
			errs = append(errs, fmt.Errorf("the %s %s has leaked (sandbox %q)", trace.Kind, trace.Name, trace.Sandbox))
		case trace.Owner != "" && s.Kind == "seat" && trace.Owner != s.Owner:
			errs = append(errs, violated("%s has the %s %s, which is somebody else's: %s", s.Owner, trace.Kind, trace.Name, trace.Owner))
		default:
			once[held] = trace.Sandbox
		}
	}
	for id := range live {
		if !found[id] {
			errs = append(errs, fmt.Errorf("the hub says that sandbox %s runs, and there is no trace of it", id))
		}
	}
	return errors.Join(errs...)
}

// checkUsage wants one record of each sandbox that ran, closed if it has ended.
// One that came from the warm pool may have another for its time there.
func (r *run) checkUsage(ctx context.Context, live map[string]api.Sandbox) error {
	rows, err := r.usage(ctx)
	if err != nil {
		return err
	}
	column := func(row []string, name string) string { return row[slices.Index(rows[0], name)] }
	used, pooled := map[string]int{}, map[string]int{}
	for _, row := range rows[1:] {
		id := column(row, "sandbox")
		if column(row, "kind") == api.UsagePool {
			pooled[id]++
		} else {
			used[id]++
		}
		if _, is := live[id]; !is && column(row, "endedAt") == "" {
			return fmt.Errorf("sandbox %s has ended, and its usage record is open", id)
		} else if used[id] > 1 || pooled[id] > 1 {
			return violated("sandbox %s has two usage records", id)
		}
	}
	for id := range r.ran {
		if used[id]+pooled[id] == 0 {
			s, err := r.API.Sandbox(ctx, id)
			return errors.Join(err, fmt.Errorf("the %s sandbox %s ran, and has no usage record: %+v", s.Kind, id, s.Reason))
		}
	}
	return nil
}

// usage returns the records since the last settling, as CSV, which is never cut short.
func (r *run) usage(ctx context.Context) ([][]string, error) {
	query := url.Values{"format": {"csv"}, "since": {r.settledAt.Add(-time.Second).UTC().Format(time.RFC3339)}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.API.Endpoint+"/api/compute/usage?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+r.API.Token)
	resp, err := (&http.Client{Transport: r.transport()}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("asking for usage: %s", resp.Status)
	}
	return csv.NewReader(resp.Body).ReadAll()
}
