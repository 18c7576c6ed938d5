package nomad

import (
	"context"
	"errors"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A placement is where and from what a sandbox can run.
type placement struct {
	demand
	nodeIDs    []string // those that have the image ready
	mhzPerCore int64
	image      nodeapi.Image
	imageID    string // of the image that the profile names, from which image may be derived
}

// place finds the nodes that can run spec, and has its image made ready on them.
func (r *Runner) place(ctx context.Context, spec sandbox.Spec, pulling func()) (placement, error) {
	d, err := r.demandOf(spec)
	if err != nil {
		return placement{}, err
	}
	all, err := r.candidates(ctx, d)
	if err != nil {
		return placement{}, err
	}
	req := nodeapi.ImageRequest{Name: spec.Image, WorkDir: spec.WorkDir, User: spec.User}
	found := r.askForImage(ctx, all, req)
	image, nodes, err := found.agreed()
	if err == nil {
		r.pullInBackground(ctx, found, spec.Image)
	} else if isAbsent(err) {
		pulling()
		req.Pull = true
		image, nodes, err = r.askForImage(ctx, all, req).agreed()
	}
	imageID := image.Ref
	if err == nil && spec.Limits.DiskBytes > 0 {
		image, nodes, err = r.askForImage(ctx, nodes, derivation(spec, imageID)).agreed()
	}
	if err == nil {
		nodes, err = r.withEnvironment(ctx, nodes, spec.Environment)
	}
	if err != nil {
		return placement{}, err
	}
	if spec.Port != 0 && len(spec.Command) == 0 && len(image.Command) == 0 {
		return placement{}, sandbox.Fail(sandbox.StartFailed, "The image %q has no command. Give the profile's app one.", spec.Image)
	}
	return placement{demand: d, nodeIDs: idsOf(nodes), mhzPerCore: slowestCore(all), image: image, imageID: imageID}, nil
}

// derivation goes by id, since the name may have moved on.
func derivation(spec sandbox.Spec, imageID string) nodeapi.ImageRequest {
	return nodeapi.ImageRequest{Name: imageID, WorkDir: spec.WorkDir, User: spec.User, Writable: spec.Limits.DiskBytes > 0}
}

var _ sandbox.ImageFinder = (*Runner)(nil)

// ImageID implements [sandbox.ImageFinder].
// It pulls and derives nothing: if no node has the image, the error is a *sandbox.Failure.
func (r *Runner) ImageID(ctx context.Context, name string) (string, error) {
	all, err := r.knownNodes(ctx)
	if err != nil {
		return "", err
	}
	nodes := only(all, func(n node) bool { return n.fit && n.eligible && n.up && !n.dockerDown })
	if len(nodes) == 0 {
		return "", errors.New("no node takes sandboxes now")
	}
	image, _, err := r.askForImage(ctx, nodes, nodeapi.ImageRequest{Name: name}).agreed()
	return image.Ref, err
}

func idsOf(nodes []node) (ids []string) {
	for _, n := range nodes {
		ids = append(ids, n.id)
	}
	return ids
}
