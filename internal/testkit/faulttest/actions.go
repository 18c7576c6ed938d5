package faulttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/hubserver/api"
)

const (
	usualPeople = 5
	notebookID  = "notes"
)

// A tenancy is what became of somebody's sandbox since the last settling.
type tenancy struct {
	sandbox   string   // that ran then
	touched   bool     // its owner may have ended it
	restarted bool     // the hub has acknowledged that
	ended     []string // those that it was found to have lost
}

type person struct {
	tenancy
	browser *http.Client
	seat    string // empty unless a login was acknowledged
	leaving bool
	left    bool
}

func (p *person) prefix() string { return "/user/" + p.seat + "/" }

type notebook struct {
	tenancy
	deleted bool
}

// An action may fail, since the hub may be down. What it was told must hold.
type action struct {
	name  string
	do    func(context.Context) error
	lasts bool // from the round's start, until its context ends with the fault
}

// A violation is wrong however long one waits.
type violation struct{ error }

func violated(format string, args ...any) error { return violation{fmt.Errorf(format, args...)} }

func isViolation(err error) bool {
	_, is := errors.AsType[violation](err)
	return is
}

// plan leaves the first person alone, so that each fault has a bystander. The second is hostile.
func (r *run) plan(random *rand.Rand) []action {
	var actions []action
	add := func(name string, p *person, do func(context.Context, *person) error) {
		actions = append(actions, action{name: name, do: func(ctx context.Context) error { return do(ctx, p) }})
	}
	random.Shuffle(len(r.people), func(i, j int) { r.people[i], r.people[j] = r.people[j], r.people[i] })
	for i, p := range r.people {
		switch choice := random.IntN(4); {
		case i == 0:
		case i == 1 && p.sandbox != "":
			actions = append(actions, r.vandalise(p, random))
		case choice == 0 || i >= usualPeople:
			p.touched, p.leaving = true, true
			add("logouts", p, r.logout)
		case choice == 1:
			p.touched = true
			add("restarts", p, r.restart)
		default:
			add("visits", p, r.visit)
		}
	}
	for range 1 + random.IntN(2) {
		add("logins", r.newcomer(), r.login)
	}
	if random.IntN(3) == 0 {
		actions = append(actions, action{name: "edits", do: r.edit})
	}
	mark := fmt.Sprint("mark-", random.Uint32())
	if random.IntN(5) == 0 {
		r.notebook.touched = true
		actions = append(actions, action{name: "kernel restarts", do: r.restartKernel})
	} else {
		actions = append(actions, action{name: "cells", do: func(ctx context.Context) error { return r.cell(ctx, mark) }})
	}
	return append(actions, action{name: "jobs", do: func(ctx context.Context) error { return r.job(ctx, mark) }}, action{name: "listings", do: r.look})
}

func (r *run) perform(ctx context.Context, a action) {
	err := a.do(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case isViolation(err):
		r.broken = append(r.broken, err)
	case err != nil:
		r.tally["actions that failed"]++
	default:
		r.tally[a.name]++
	}
}

func (r *run) newcomer() *person {
	jar, _ := cookiejar.New(nil)
	p := &person{browser: &http.Client{
		Jar: jar, Transport: r.transport(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	r.people = append(r.people, p)
	return p
}

type page struct {
	status         int
	location, body string
}

// ask opens a page, or submits a form if there is one.
func (r *run) ask(ctx context.Context, p *person, path string, form url.Values) (page, error) {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, r.API.Endpoint+path, strings.NewReader(form.Encode()))
	if err != nil {
		return page{}, err
	}
	req.Header.Set("Accept", "text/html")
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := p.browser.Do(req)
	if err != nil {
		return page{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return page{resp.StatusCode, resp.Header.Get("Location"), string(body)}, err
}

// submit returns where the hub sent the browser. No fault is a reason to refuse a form.
func (r *run) submit(ctx context.Context, p *person, path string, form url.Values) (string, error) {
	answer, err := r.ask(ctx, p, path, form)
	if answer.location != "" {
		return answer.location, nil
	} else if err == nil {
		err = violated("%s answered %d: %s", path, answer.status, answer.body)
	}
	return "", err
}

func (r *run) login(ctx context.Context, p *person) error {
	landing, err := r.submit(ctx, p, "/hub/login", url.Values{"key": {key}})
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unanswered++
		return err
	}
	_, rest, _ := strings.Cut(landing, "/user/")
	if p.seat, _, _ = strings.Cut(rest, "/"); p.seat == "" {
		return violated("a login led to %s", landing)
	}
	return nil
}

func (r *run) logout(ctx context.Context, p *person) error {
	_, err := r.submit(ctx, p, "/hub/logout", url.Values{})
	p.left = err == nil
	return err
}

func (r *run) restart(ctx context.Context, p *person) error {
	_, err := r.submit(ctx, p, "/hub/restart", url.Values{"sandbox": {p.sandbox}})
	p.restarted = err == nil
	return err
}

// visit succeeds if the person's own app answers.
func (r *run) visit(ctx context.Context, p *person) error {
	switch answer, err := r.ask(ctx, p, p.prefix(), nil); {
	case err != nil:
		return err
	case answer.location != "":
		return violated("the seat %s is lost: its browser is sent to %s", p.seat, answer.location)
	case answer.status != http.StatusOK:
		return fmt.Errorf("%s answers %d", p.prefix(), answer.status)
	case strings.TrimSpace(answer.body) != p.prefix():
		return violated("%s reached somebody else's sandbox, which says %q", p.seat, answer.body)
	}
	return nil
}

const editVariable = "EDIT"

func (r *run) edit(ctx context.Context) error {
	r.edits++
	spec := r.Seat
	spec.Env = map[string]string{editVariable: strconv.Itoa(r.edits)}
	_, err := r.API.PutProfile(ctx, seatProfile, spec)
	if err == nil {
		r.savedEdit = r.edits
	}
	return err
}

func (r *run) cell(ctx context.Context, mark string) error {
	var printed strings.Builder
	last, err := r.user.Execute(ctx, notebookID, fmt.Sprintf("print(%q)", mark), func(o api.Output) { printed.WriteString(o.Text) })
	if err == nil && (last.Status != "ok" || strings.TrimSpace(printed.String()) != mark) {
		err = fmt.Errorf("a cell printed %q, and ended as %+v", &printed, last)
	}
	return err
}

func (r *run) restartKernel(ctx context.Context) error {
	_, err := r.user.RestartKernel(ctx, notebookID)
	r.notebook.restarted = err == nil
	return err
}

func (r *run) job(ctx context.Context, mark string) error {
	job, err := r.user.SubmitJob(ctx, api.JobSpec{Profile: seatProfile, Command: []string{"echo", mark}})
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.jobs[job.ID] = mark
	}
	return err
}

func (r *run) look(ctx context.Context) error {
	_, err := r.list(ctx)
	return err
}

// list notes who is running, and so owes a usage record.
func (r *run) list(ctx context.Context) ([]api.Sandbox, error) {
	all, err := r.API.Sandboxes(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range all {
		if s.State == api.StateRunning {
			r.ran[s.ID] = true
		}
	}
	return all, err
}
