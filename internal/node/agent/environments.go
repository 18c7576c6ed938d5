package agent

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func hasEnvironment(r *http.Request) (bool, error) {
	return envstore.NodeRoot.Use(r.PathValue("digest")), nil
}

func addEnvironment(r *http.Request) (struct{}, error) {
	err := envstore.NodeRoot.Add(r.PathValue("digest"), r.Body)
	_, _ = io.Copy(io.Discard, r.Body) // the hub reads no answer until it has sent all
	if err != nil {
		return struct{}{}, &sandbox.Failure{Cause: sandbox.StartFailed, Detail: "The node cannot keep the environment: " + err.Error() + "."}
	}
	return struct{}{}, nil
}

// pruneEnvironments renews those that run here, which other nodes may see too.
func (s *server) pruneEnvironments(ctx context.Context) {
	for ctx.Err() == nil {
		running, err := s.docker.ContainerList(ctx, client.ContainerListOptions{Filters: s.containers.filter()})
		for _, found := range running.Items {
			envstore.NodeRoot.Use(found.Labels[nodeapi.EnvironmentLabel])
		}
		if err == nil {
			err = envstore.NodeRoot.Prune()
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("removing unused environments", "error", err)
		}
		_ = pause(ctx, time.Hour)
	}
}
