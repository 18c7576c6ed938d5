// Package nomad runs each sandbox as a Nomad job. Starting, stopping and watching
// go to Nomad's API; every way into a sandbox goes through its node's agent.
package nomad

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/nodetls"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	// maxConnections keeps well under the 100 that Nomad allows one address.
	maxConnections = 16
	requestTimeout = 30 * time.Second
)

// A Runner runs the sandboxes of one hub on a Nomad cluster.
type Runner struct {
	nomad  *api.Client
	cfg    config.Nomad
	prefix string // of this hub's job ids
	log    *slog.Logger

	credentials *nodetls.Credentials // nil if the hub reaches only its own node

	laggards  sync.Map // ids of nodes whose agents were last too slow to wait for
	pulls     sync.Map // each pull begun in the last pullInterval
	leftovers sync.Map // each leftover, with the time until which it may yet appear

	deliveries nodeapi.Deliveries

	mu        sync.Mutex
	sandboxes map[string]*record // by sandbox id
	nodes     map[string]node    // by Nomad's id
	current   bool               // the two maps follow the event stream
	watchers  map[*watcher]bool
	unfollow  context.CancelFunc
}

var _ sandbox.Runner = (*Runner)(nil)

// New makes no network call, so a hub can start while Nomad is down. The
// namespace, the ACL token and TLS come from Nomad's usual variables.
func New(hubID string, cfg config.Nomad, log *slog.Logger) (*Runner, error) {
	if hubID == "" {
		return nil, errors.New("the Nomad runner needs the hub's id, to tell its jobs from others")
	}
	if _, err := cfg.RuntimeClassFor("", false); err != nil {
		return nil, err
	}
	_, err := cfg.KataOverheadBytes()
	if err != nil {
		return nil, err
	}
	var credentials *nodetls.Credentials
	if cfg.TLS != nil {
		if credentials, err = cfg.TLS.Load(); err != nil {
			return nil, fmt.Errorf(`runner "nomad": %w`, err)
		}
	}
	client, err := newClient(cfg.Address)
	if err != nil {
		return nil, fmt.Errorf("setting up the Nomad client: %w", err)
	}
	return &Runner{
		nomad: client, cfg: cfg, prefix: "sandhub-" + hubID + "-", log: log,
		credentials: credentials,
		sandboxes:   map[string]*record{}, nodes: map[string]node{}, watchers: map[*watcher]bool{},
	}, nil
}

func newClient(address string) (*api.Client, error) {
	cfg := api.DefaultConfig()
	cfg.Address = cmp.Or(address, cfg.Address)
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: requestTimeout,
		IdleConnTimeout:       time.Minute,
		MaxConnsPerHost:       maxConnections,
		MaxIdleConnsPerHost:   maxConnections,
	}
	cfg.HttpClient = &http.Client{Transport: transport}
	if err := api.ConfigureTLS(cfg.HttpClient, cfg.TLSConfig); err != nil {
		return nil, err
	}
	cfg.HttpClient.Transport = denialTransport{transport}
	return api.NewClient(cfg)
}

// List implements [sandbox.Runner].
func (r *Runner) List(ctx context.Context) ([]string, error) {
	jobs, _, err := r.listJobs(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, job := range jobs {
		if id, ok := r.sandboxID(job.ID); ok {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (r *Runner) listJobs(ctx context.Context) ([]*api.JobListStub, uint64, error) {
	withMeta := &api.JobListOptions{Fields: &api.JobListFields{Meta: true}}
	jobs, meta, err := r.nomad.Jobs().ListOptions(withMeta, (&api.QueryOptions{Prefix: r.prefix}).WithContext(ctx))
	if err != nil {
		return nil, 0, fmt.Errorf("listing Nomad's jobs: %w", err)
	}
	return jobs, meta.LastIndex, nil
}

func (r *Runner) jobID(id string) string { return r.prefix + id }

// sandboxID also tells this hub's jobs from those of a hub whose id merely begins like ours.
func (r *Runner) sandboxID(jobID string) (string, bool) {
	id, ok := strings.CutPrefix(jobID, r.prefix)
	return id, ok && sandbox.ValidID(id)
}

func query(ctx context.Context) *api.QueryOptions { return new(api.QueryOptions).WithContext(ctx) }

func write(ctx context.Context) *api.WriteOptions { return new(api.WriteOptions).WithContext(ctx) }

func isNotFound(err error) bool {
	response, ok := errors.AsType[api.UnexpectedResponseError](err)
	return ok && response.StatusCode() == http.StatusNotFound
}
