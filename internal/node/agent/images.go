package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/moby/moby/client"
	"golang.org/x/sync/singleflight"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	defaultWorkDir = "/home/sandbox"
	derivedName    = "localhost/sandhub-derived"
	imageTimeout   = 30 * time.Minute
)

// images makes images ready for sandboxes, each once however many ask.
type images struct {
	docker *client.Client
	work   singleflight.Group

	mu       sync.Mutex
	accounts map[string]account // by image id and the user that was asked for

	pruning sync.Mutex
	wanted  map[string]time.Time // when each derived image last was, by name
}

func newImages(docker *client.Client) *images {
	return &images{docker: docker, accounts: map[string]account{}, wanted: map[string]time.Time{}}
}

func (i *images) prepare(ctx context.Context, req nodeapi.ImageRequest) (nodeapi.Image, error) {
	base, err := i.find(ctx, req)
	if err != nil {
		return nodeapi.Image{}, err
	}
	user, err := i.account(ctx, base, req.User)
	if err != nil {
		return nodeapi.Image{}, err
	}
	image := nodeapi.Image{
		Ref:     base.ID,
		User:    user.String(),
		WorkDir: path.Join("/", cmp.Or(req.WorkDir, base.Config.WorkingDir)),
		Command: slices.Concat(base.Config.Entrypoint, base.Config.Cmd),

		SizeBytes: base.Size, HasVolumes: len(base.Config.Volumes) > 0,
	}
	if image.WorkDir == "/" {
		image.WorkDir = defaultWorkDir
	}
	if req.NoVolumes && image.HasVolumes {
		image.Ref = derivedRef(base.ID + "without volumes")
		if err := i.ensure(ctx, image.Ref, func(ctx context.Context) error { return dropVolumes(ctx, i.docker, base, image.Ref) }); err != nil {
			return image, err
		}
	}
	if !req.Writable {
		return image, nil
	}
	return i.writable(ctx, base, image, user)
}

func (i *images) writable(ctx context.Context, base client.ImageInspectResult, image nodeapi.Image, user account) (_ nodeapi.Image, err error) {
	if image.Ref != base.ID {
		if base, err = i.docker.ImageInspect(ctx, image.Ref); err != nil {
			return image, err
		}
	}
	image.Ref = derivedRef(base.ID + image.User + image.WorkDir)
	return image, i.ensure(ctx, image.Ref, func(ctx context.Context) error { return derive(ctx, i.docker, base, image, user) })
}

// derivedRef is a name, which unlike an id is the same on every node and is found again after a restart.
func derivedRef(recipe string) string {
	return fmt.Sprintf("%s:%.16x", derivedName, sha256.Sum256([]byte(recipe)))
}

// ensure builds a derived image if it is missing, and keeps it from being pruned.
func (i *images) ensure(ctx context.Context, ref string, build func(context.Context) error) error {
	i.want(ref, time.Now())
	return i.share(ctx, ref, func(ctx context.Context) error {
		if _, err := i.docker.ImageInspect(ctx, ref); !errdefs.IsNotFound(err) {
			return err
		}
		return build(ctx)
	})
}

func (i *images) find(ctx context.Context, req nodeapi.ImageRequest) (client.ImageInspectResult, error) {
	if req.Name == sandbox.ProbeImage {
		return i.findProbe(ctx)
	}
	if _, err := reference.ParseAnyReference(req.Name); err != nil {
		return client.ImageInspectResult{}, sandbox.Fail(sandbox.NoImage, "%q is not the name of an image: %v.", req.Name, err)
	}
	found, err := i.docker.ImageInspect(ctx, req.Name)
	if errdefs.IsNotFound(err) {
		if !req.Pull {
			return found, sandbox.Fail(sandbox.NoImage, "The image %q is not on the node.", req.Name)
		}
		if err := i.share(ctx, "pull "+req.Name, func(ctx context.Context) error { return i.pull(ctx, req.Name) }); err != nil {
			return found, err
		}
		found, err = i.docker.ImageInspect(ctx, req.Name)
	}
	if err == nil && found.Config == nil {
		err = sandbox.Fail(sandbox.NoImage, "The image %q has no configuration. Build it again.", req.Name)
	}
	return found, err
}

func (i *images) pull(ctx context.Context, name string) error {
	progress, err := i.docker.ImagePull(ctx, name, client.ImagePullOptions{})
	if err == nil {
		defer progress.Close()
		err = progress.Wait(ctx)
	}
	if err == nil || client.IsErrConnectionFailed(err) {
		return err
	}
	return sandbox.Fail(sandbox.NoImage, "The image %q is not on the node and cannot be pulled (%v). Correct its name, or load it with `docker load`.", name, err)
}

func (i *images) account(ctx context.Context, base client.ImageInspectResult, asked string) (account, error) {
	key := base.ID + " " + asked
	known := func() (account, bool) {
		i.mu.Lock()
		defer i.mu.Unlock()
		user, ok := i.accounts[key]
		return user, ok
	}
	if user, ok := known(); ok {
		return user, nil
	}
	err := i.share(ctx, "account "+key, func(ctx context.Context) error {
		user, err := readAccount(ctx, i.docker, base, asked)
		if err == nil {
			i.mu.Lock()
			defer i.mu.Unlock()
			i.accounts[key] = user
		}
		return err
	})
	user, _ := known()
	return user, err
}

// share runs work once for all who ask at the same time. It goes on if they leave.
func (i *images) share(ctx context.Context, key string, work func(context.Context) error) error {
	done := i.work.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), imageTimeout)
		defer cancel()
		return struct{}{}, work(ctx)
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
