package agent

import (
	"context"
	"syscall"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// health fails if the node could take no sandbox.
func (s *server) health(ctx context.Context, req nodeapi.HealthRequest) (sandbox.NodeHealth, error) {
	info, err := s.docker.Info(ctx, client.InfoOptions{})
	if err != nil {
		return sandbox.NodeHealth{}, err
	}
	return s.healthOf(ctx, info.Info.DockerRootDir, req.Images)
}

func (s *server) healthOf(ctx context.Context, dataRoot string, images []string) (health sandbox.NodeHealth, err error) {
	if err := s.checkFit(); err != nil {
		return health, err
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(dataRoot, &disk) == nil {
		health.DiskBytes, health.DiskFreeBytes = int64(disk.Blocks*uint64(disk.Bsize)), int64(disk.Bavail*uint64(disk.Bsize))
	}
	for _, name := range images {
		if _, err := s.docker.ImageInspect(ctx, name); errdefs.IsNotFound(err) {
			health.LacksImages = append(health.LacksImages, name)
		}
	}
	return health, nil
}
