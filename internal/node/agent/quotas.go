package agent

import (
	"context"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/btrfs"
)

// keepQuotas polls, since nothing announces that disk limits have lapsed.
func (s *server) keepQuotas(ctx context.Context) error {
	info, err := s.docker.Info(ctx, client.InfoOptions{})
	for err == nil && info.Info.Driver == "btrfs" && pause(ctx, time.Second) == nil {
		var lapsed bool
		if lapsed, err = btrfs.MendQuotas(info.Info.DockerRootDir); lapsed && err == nil {
			s.log.Warn("btrfs had stopped enforcing disk limits; its quotas were rescanned")
		}
	}
	return err
}
