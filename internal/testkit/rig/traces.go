//go:build e2e

package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/testkit/faulttest"
)

// Halt stops the testbed's "docker" or "nomad" until resume is called, or the test ends.
func Halt(t testing.TB, service string) (resume func()) {
	t.Helper()
	Testbed(t)
	resume = sync.OnceFunc(func() { Run(t, Path("e2e/testbed"), "resume", service) })
	t.Cleanup(resume)
	Run(t, Path("e2e/testbed"), "halt", service)
	return resume
}

// Traces returns a function that lists the testbed's jobs, containers, firewall
// rules and folders, less those that it has now.
func Traces(t testing.TB) func() ([]faulttest.Trace, error) {
	t.Helper()
	nomad, err := api.NewClient(api.DefaultConfig())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nomad.Close)
	dir := Testbed(t)
	take := func() ([]faulttest.Trace, error) {
		c := census{dir: dir, sandboxOf: map[string]string{}}
		err := errors.Join(c.jobs(nomad), c.containers(), c.rules(), c.folders())
		return c.traces, err
	}
	before, err := take()
	if err != nil {
		t.Fatal(err)
	}
	return func() ([]faulttest.Trace, error) {
		now, err := take()
		return slices.DeleteFunc(now, func(trace faulttest.Trace) bool {
			return slices.ContainsFunc(before, func(old faulttest.Trace) bool { return old.Kind == trace.Kind && old.Name == trace.Name })
		}), err
	}
}

type census struct {
	dir       string
	traces    []faulttest.Trace
	sandboxOf map[string]string // by address, and by the name of a folder
}

func sandboxOfJob(job string) string { return job[strings.LastIndexByte(job, '-')+1:] }

func (c *census) jobs(nomad *api.Client) error {
	jobs, _, err := nomad.Jobs().ListOptions(&api.JobListOptions{Fields: &api.JobListFields{Meta: true}}, nil)
	for _, job := range jobs {
		c.traces = append(c.traces, faulttest.Trace{Kind: "job", Name: job.ID, Sandbox: sandboxOfJob(job.ID), Owner: job.Meta["owner"]})
	}
	return err
}

func (c *census) containers() error {
	const format = `{{.Id}} {{index .Config.Labels "sandhub.job"}} {{index .Config.Labels "com.hashicorp.nomad.alloc_id"}}` +
		` {{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}};{{with index .Config.Labels "sandhub.owner"}}{{.}}{{end}}`
	out, err := output("sh", "-ec", `ids=$(docker ps -aq); [ -z "$ids" ] || docker inspect --format "$0" $ids`, format)
	for line := range strings.Lines(out) {
		line, owner, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ";") // under Nomad, the job has the owner
		names := strings.Split(line, " ")
		if len(names) < 2 {
			continue // it was removed meanwhile
		}
		layer, _ := os.ReadFile(filepath.Join(c.dir, "docker/image/btrfs/layerdb/mounts", names[0], "mount-id"))
		id := sandboxOfJob(names[1])
		for _, name := range append(names, string(layer)+"-init") {
			c.sandboxOf[name] = id
		}
		c.traces = append(c.traces, faulttest.Trace{Kind: "container", Name: names[0], Sandbox: id, Owner: owner})
	}
	return err
}

// sandboxRule finds the address in the name of a sandbox's chain, and after its MAC in the set of links.
var sandboxRule = regexp.MustCompile(`(?:chain sandbox-|:[0-9a-f]{2} \. )(\d+\.\d+\.\d+\.\d+)`)

func (c *census) rules() error {
	out, err := output("nft", "list", "ruleset")
	for _, rule := range sandboxRule.FindAllStringSubmatch(out, -1) {
		c.traces = append(c.traces, faulttest.Trace{Kind: "firewall rule", Name: rule[0], Sandbox: c.sandboxOf[rule[1]]})
	}
	return err
}

// folders knows a container's files by the "-init" layer beside them, which an image lacks.
// That layer alone holds nothing of a sandbox's, and Docker leaves it if it stops during a removal.
func (c *census) folders() error {
	patterns := []string{"nomad/alloc/*", "nomad/alloc_mounts/*"}
	// Docker may also stop with a container half made, which nothing can prevent. That must not fail CI.
	if os.Getenv("FAULTS") != "" {
		patterns = append(patterns, "docker/containers/*", "docker/btrfs/subvolumes/*-init", "docker/volumes/*/_data")
	}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(c.dir, pattern))
		if err != nil {
			return err
		}
		for _, path := range paths {
			if _, err := os.Stat(strings.TrimSuffix(path, "-init")); err != nil {
				continue
			}
			c.traces = append(c.traces, faulttest.Trace{Kind: "folder", Name: path, Sandbox: c.sandboxOf[filepath.Base(path)]})
		}
	}
	return nil
}

func output(name string, args ...string) (string, error) {
	out, err := exec.Command(name, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", name, err, exit.Stderr)
	}
	return string(out), err
}
