//go:build e2e

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	docker "github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// direct is the baseline: the hub's own job, submitted straight to Nomad. It
// learns each address from Docker's events, sooner than Nomad would tell it.
type direct struct {
	b      *testing.B
	nomad  *nomad.Client
	docker *docker.Client
	job    nomad.Job
	serial int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newDirect copies the job of one login, which also warms the caches.
func newDirect(b *testing.B, hub *rig.Hub) *direct {
	d := &direct{b: b, nomad: must(nomad.NewClient(nomad.DefaultConfig())), docker: must(docker.New(docker.FromEnv))}
	login(b, hub.Browser(), hubtest.Key)
	jobs, _, err := d.nomad.Jobs().List(nil)
	for _, stub := range must(jobs, err) {
		if strings.HasSuffix(stub.ID, hub.Sandboxes()[0].ID) {
			job, _, err := d.nomad.Jobs().Info(stub.ID, nil)
			d.job = *must(job, err)
		}
	}
	hub.StopSandboxes()
	return d
}

// onOpenNetwork returns the same job on a plain bridge, where no rule is bound to it.
func (d *direct) onOpenNetwork() *direct {
	const network = "bench-open"
	rig.Run(d.b, "docker", "network", "create", "--internal", network)
	d.b.Cleanup(func() { rig.Run(d.b, "docker", "network", "rm", network) })
	open := *d
	open.job = nomad.Job{}
	if err := json.Unmarshal(must(json.Marshal(d.job)), &open.job); err != nil {
		d.b.Fatal(err)
	}
	config := open.job.TaskGroups[0].Tasks[0].Config
	config["network_mode"] = network
	delete(config, "labels")
	return &open
}

// submit starts count jobs at once, and returns the time until the last app answers.
func (d *direct) submit(count int) time.Duration {
	ctx, cancel := context.WithTimeout(d.b.Context(), 5*time.Minute)
	defer cancel()
	events := d.docker.Events(ctx, docker.EventsListOptions{Filters: docker.Filters{}.Add("type", "container").Add("event", "start")})

	// Likewise for ARP: see impatient.
	const arpPause = "net.ipv4.neigh.sandhub0.retrans_time_ms="
	rig.Run(d.b, "sysctl", arpPause+"10")
	defer rig.Run(d.b, "sysctl", arpPause+"1000")

	var jobs, containers []string
	var working sync.WaitGroup
	began := time.Now()
	for range count {
		d.serial++
		job := d.job
		job.ID = new(fmt.Sprintf("baseline-%d-%d", began.UnixNano(), d.serial))
		job.Name = job.ID
		jobs = append(jobs, *job.ID)
		working.Go(func() {
			resp, _, err := d.nomad.Jobs().Register(&job, nil)
			must(resp, err)
		})
	}
	for range count {
		select {
		case event := <-events.Messages:
			containers = append(containers, event.Actor.ID)
			working.Go(func() { d.awaitApp(ctx, event.Actor.ID) })
		case err := <-events.Err:
			d.b.Fatal(err)
		}
	}
	working.Wait()
	took := time.Since(began)

	for _, id := range jobs {
		rig.Run(d.b, "nomad", "job", "stop", "-purge", "-detach", id)
	}
	rig.Run(d.b, "docker", append([]string{"wait"}, containers...)...)
	rig.Run(d.b, "docker", append([]string{"rm"}, containers...)...)
	return took
}

// impatient dials again at once: the firewall drops what comes before a sandbox
// is bound, and the kernel would wait a second. The agent waits for the binding instead.
var impatient = http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: 10 * time.Millisecond}).DialContext}}

func (d *direct) awaitApp(ctx context.Context, container string) {
	found := must(d.docker.ContainerInspect(ctx, container, docker.ContainerInspectOptions{}))
	for _, network := range found.Container.NetworkSettings.Networks {
		for ctx.Err() == nil {
			if resp, err := impatient.Get("http://" + network.IPAddress.String() + ":8888/"); err == nil {
				_ = resp.Body.Close()
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	d.b.Errorf("container %s never answered", container)
}
