package agent

import (
	"encoding/json"
	"net/http"
	"syscall"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// health fails if the node could take no sandbox.
func (s *server) health(r *http.Request) (health sandbox.NodeHealth, err error) {
	var req nodeapi.HealthRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return health, err
	} else if err := s.checkFit(); err != nil {
		return health, err
	}
	info, err := s.docker.Info(r.Context(), client.InfoOptions{})
	if err != nil {
		return health, err
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(info.Info.DockerRootDir, &disk) == nil {
		health.DiskBytes, health.DiskFreeBytes = int64(disk.Blocks*uint64(disk.Bsize)), int64(disk.Bavail*uint64(disk.Bsize))
	}
	for _, name := range req.Images {
		if _, err := s.docker.ImageInspect(r.Context(), name); errdefs.IsNotFound(err) {
			health.LacksImages = append(health.LacksImages, name)
		}
	}
	return health, nil
}
