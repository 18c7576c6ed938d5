package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// derivedLife is far longer than the interval at which a hub asks again for a waiting sandbox's image.
const derivedLife = 24 * time.Hour

// want keeps a derived image for derivedLife. It waits for a removal that is under way.
func (i *images) want(ref string, now time.Time) {
	i.pruning.Lock()
	defer i.pruning.Unlock()
	i.wanted[ref] = now
}

func (s *server) pruneImages(ctx context.Context) {
	for pause(ctx, time.Hour) == nil {
		// A hub that is away cannot ask for what its waiting sandboxes need.
		if !s.hubs.connected() {
			s.images.forgetWanted()
		} else if err := s.images.prune(ctx, time.Now()); err != nil && ctx.Err() == nil {
			s.log.Warn("removing unused derived images", "error", err)
		}
	}
}

// forgetWanted gives every derived image a whole life again, as a restart does.
func (i *images) forgetWanted() {
	i.pruning.Lock()
	defer i.pruning.Unlock()
	clear(i.wanted)
}

// prune removes the derived images that nothing has used or wanted for derivedLife.
func (i *images) prune(ctx context.Context, now time.Time) error {
	derived, err := i.docker.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", derivedName)})
	if err != nil {
		return err
	}
	containers, err := i.docker.ContainerList(ctx, client.ContainerListOptions{All: true})
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, found := range containers.Items {
		used[found.ImageID] = true
	}
	for _, image := range derived.Items {
		for _, ref := range image.RepoTags {
			if strings.HasPrefix(ref, derivedName+":") {
				err = errors.Join(err, i.removeIfUnwanted(ctx, ref, used[image.ID], now))
			}
		}
	}
	return err
}

// removeIfUnwanted holds the lock throughout, so a start either keeps the image or finds it gone and derives it again.
func (i *images) removeIfUnwanted(ctx context.Context, ref string, used bool, now time.Time) error {
	i.pruning.Lock()
	defer i.pruning.Unlock()
	if _, known := i.wanted[ref]; used || !known {
		i.wanted[ref] = now
	}
	if now.Sub(i.wanted[ref]) < derivedLife {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	image, err := i.docker.ImageInspect(ctx, ref)
	// Anybody can give an image that name, but the entry point is from the container that derive committed.
	if err == nil && image.Config != nil && slices.Equal(image.Config.Entrypoint, []string{neverStarted}) {
		// By name, unforced and without its parents, so that Docker keeps whatever else has a claim.
		_, err = i.docker.ImageRemove(ctx, ref, client.ImageRemoveOptions{})
	}
	delete(i.wanted, ref)
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) {
		return nil
	}
	return err
}
