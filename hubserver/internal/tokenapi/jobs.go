package tokenapi

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

const longestWait = 600 // seconds

func (a *API) addJobRoutes() {
	wait := queryParameter("wait", "Seconds, up to 600, to wait for the job's end.")
	await := func(c call, id string) (api.Job, error) {
		patience, _ := c.wait()
		return a.Compute.Job(c.Context(), c.by, id, patience)
	}
	plainRoute(a, "POST /api/compute/jobs", "Submit a job", func(c call, spec api.JobSpec) (job api.Job, err error) {
		if _, err = c.wait(); err == nil {
			job, err = a.Compute.Submit(c.by, spec)
		}
		if err != nil {
			return job, err
		}
		return await(c, job.ID)
	}, wait)
	plainRoute(a, "GET /api/compute/jobs/{id}", "Get a job", func(c call, _ none) (api.Job, error) {
		if _, err := c.wait(); err != nil {
			return api.Job{}, err
		}
		return await(c, c.PathValue("id"))
	}, wait)
	plainRoute(a, "GET /api/compute/jobs", "List jobs", func(c call, _ none) (api.List[api.Job], error) {
		jobs, err := a.Compute.Jobs(c.by)
		return api.List[api.Job]{Items: jobs}, err
	})
	plainRoute(a, "DELETE /api/compute/jobs/{id}", "Cancel a job", func(c call, _ none) (api.Job, error) {
		return a.Compute.Cancel(c.Context(), c.by, c.PathValue("id"))
	})
}

func (c call) wait() (time.Duration, error) {
	seconds, err := strconv.ParseFloat(cmp.Or(c.URL.Query().Get("wait"), "0"), 64)
	if inRange := seconds >= 0 && seconds <= longestWait; err != nil || !inRange {
		return 0, &api.Error{Status: http.StatusBadRequest, Detail: "wait is not a number of seconds from 0 to 600."}
	}
	return time.Duration(seconds * float64(time.Second)), nil
}
