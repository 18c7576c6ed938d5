package compute

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/drain"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/packages"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

const (
	maxJobInput = 96 << 10
	maxCommand  = 16 << 10
	maxJobs     = 1000 // that one user has unfinished, and in a list
)

var errTooMuchInput = apierr.New(http.StatusRequestEntityTooLarge,
	"A job's code and inputs may be %d KiB together. Pass the data as a table in the warehouse instead.", maxJobInput>>10)

// Submit starts a job.
func (s *Service) Submit(by Caller, spec api.JobSpec) (api.Job, error) {
	command := strings.Join(spec.Command, " ")
	switch {
	case len(spec.Code)+len(spec.Inputs)+len(command) > maxJobInput:
		return api.Job{}, errTooMuchInput
	case (spec.Code == "") == (len(spec.Command) == 0):
		return api.Job{}, invalid(`A job has either code, such as "print(1)", or a command, such as ["sh", "-c", "echo 1"].`)
	case len(command) > maxCommand || strings.ContainsRune(command, 0):
		return api.Job{}, invalid("command is more than %d KiB, or has a NUL byte. Pass long text as inputs.", maxCommand>>10)
	case spec.Timeout != 0 && spec.Timeout < 1:
		return api.Job{}, invalid("timeout %g is less than a second. Write, for example, 60.", spec.Timeout)
	}
	standing := by.Standing
	if spec.Notebook != "" {
		n, err := s.Notebook(by, spec.Notebook)
		if err != nil {
			return api.Job{}, err
		}
		if record := n.record.Load(); spec.Profile == "" {
			spec.Profile, standing = record.Profile, record.Entitlement
		}
		spec.Packages = slices.Concat(n.record.Load().Packages, spec.Packages)
	}
	p, err := s.startable(spec.Profile, standing, nil)
	if err != nil {
		return api.Job{}, err
	}
	if spec.Packages, err = packages.Normalise(spec.Packages); err != nil {
		return api.Job{}, invalid("%v", err)
	}
	if s.unfinished(by.Name) >= maxJobs {
		return api.Job{}, apierr.New(http.StatusTooManyRequests, "You have %d unfinished jobs, which is the most. Wait for some.", maxJobs)
	}
	record := store.Job{Payload: spec, Job: api.Job{
		ID: fleet.NewOwner(store.JobKind), User: by.Name, Notebook: spec.Notebook, Profile: p.Name, State: api.StateQueued, CreatedAt: time.Now().UTC(),
	}}
	if err := s.Store.PutJob(record); err != nil {
		return api.Job{}, err
	}
	s.runInBackground(record)
	return record.Job, nil
}

func (s *Service) unfinished(user string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.record.User == user {
			count++
		}
	}
	return count
}

func (s *Service) activeJob(id string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[id]
}

// Job returns a job once it has ended, or when wait is over.
func (s *Service) Job(ctx context.Context, by Caller, id string, wait time.Duration) (api.Job, error) {
	j := s.activeJob(id)
	if j != nil && (by.Root || j.record.User == by.Name) {
		select {
		case <-j.done:
		case <-time.After(wait):
		case <-drain.Hurry(ctx):
		case <-ctx.Done():
		}
	}
	record, err := s.Store.Job(id)
	if err != nil {
		return api.Job{}, err
	} else if record == nil || (!by.Root && record.User != by.Name) {
		return api.Job{}, apierr.New(http.StatusNotFound, "You have no job %.40q. A result is kept for %v.", id, s.Config.JobRetention)
	}
	return s.withLiveState(record.Job), nil
}

// withLiveState calls a job ended only once its result is stored.
func (s *Service) withLiveState(j api.Job) api.Job {
	if box := s.Fleet.Of(j.ID); box != nil && j.EndedAt == nil {
		if j.Sandbox, j.State = box.ID, box.Status().State; j.State == api.StateEnded {
			j.State = api.StateStopping
		}
	}
	return j
}

// Jobs lists a caller's latest jobs, without their output.
func (s *Service) Jobs(by Caller) ([]api.Job, error) {
	user := by.Name
	if by.Root {
		user = ""
	}
	all, err := s.Store.JobsOf(user, maxJobs)
	for i := range all {
		all[i] = s.withLiveState(all[i])
	}
	return append([]api.Job{}, all...), err
}

// Cancel stops a job, and keeps what it has written.
func (s *Service) Cancel(ctx context.Context, by Caller, id string) (api.Job, error) {
	if j := s.activeJob(id); j != nil && (by.Root || j.record.User == by.Name) {
		j.cancel()
		s.Audit.Record(by.Actor, "cancel job", id, "")
	}
	const patience = 10 * time.Second
	return s.Job(ctx, by, id, patience)
}

func limitOf(most time.Duration, seconds float64) time.Duration {
	return time.Duration(min(cmp.Or(seconds, most.Seconds()), most.Seconds()) * float64(time.Second))
}
