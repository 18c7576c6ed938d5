package fleet

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// imageInterval is how soon a moved tag shows as drift. It costs one question
// to each node for each image in use, whatever the number of sandboxes.
const imageInterval = 5 * time.Second

// followImages keeps up with what the names of the images in use mean.
func (f *Fleet) followImages() {
	for f.ctx.Err() == nil {
		select {
		case <-time.After(imageInterval):
			_ = f.lookUpImages()
		case <-f.ctx.Done():
		}
	}
}

// AwaitImages returns once the fleet knows what the names of the images in use mean, or ctx has ended.
func (f *Fleet) AwaitImages(ctx context.Context) { f.retry(ctx, "look up images", f.lookUpImages) }

func (f *Fleet) lookUpImages() (err error) {
	finder, ok := f.Runner.(sandbox.ImageFinder)
	if !ok {
		return nil
	}
	asked := map[string]bool{}
	for _, s := range f.All() {
		if name := s.image(); !asked[name] && s.Status().Live() {
			asked[name] = true
			err = errors.Join(err, f.lookUpImage(finder, name))
		}
	}
	return err
}

// lookUpImage takes it for an answer that no node has the image.
func (f *Fleet) lookUpImage(finder sandbox.ImageFinder, name string) error {
	ctx, cancel := context.WithTimeout(f.ctx, imageInterval)
	defer cancel()
	asked := f.now()
	id, err := finder.ImageID(ctx, name)
	if isErrorOf[*sandbox.Failure](err) {
		return nil
	} else if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.images[name] = image{id, asked}
	signal(f.poolChange)
	return nil
}

func (s *Sandbox) image() string { return s.fleet.Config.ImageOf(s.Profile) }

// ImageID names the image that a profile's next sandbox would have as exactly as the runner can.
func (f *Fleet) ImageID(ctx context.Context, p *profile.Profile) string {
	name := f.Config.ImageOf(p)
	if finder, ok := f.Runner.(sandbox.ImageFinder); ok {
		if id, err := finder.ImageID(ctx, name); err == nil {
			return id
		}
	}
	return name
}

// An image is what a name meant at some time.
type image struct {
	id string
	at time.Time
}

// newerImage returns the id that the sandbox's image name has now, if that has
// changed. What was learned before the sandbox was ready may be older than its own.
func (f *Fleet) newerImage(s *Sandbox) string {
	status, now := s.Status(), f.images[s.image()]
	if status.ImageID == "" || status.ImageID == now.id || status.StartedAt.IsZero() || now.at.Before(status.StartedAt) {
		return ""
	}
	return now.id
}

// ImageDrift returns a change if the sandbox's image name now names another image.
func (s *Sandbox) ImageDrift() []profile.Change {
	s.fleet.mu.RLock()
	defer s.fleet.mu.RUnlock()
	newer := s.fleet.newerImage(s)
	if newer == "" {
		return nil
	}
	describe := func(id string) string {
		id = strings.TrimPrefix(id, "sha256:")
		return s.image() + " (" + id[:min(len(id), 12)] + ")"
	}
	return []profile.Change{{Field: "image", From: describe(s.Status().ImageID), To: describe(newer)}}
}
