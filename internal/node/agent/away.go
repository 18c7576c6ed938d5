package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

// explainDocker gives a failure to connect its fix, and leaves any other error as it is.
func explainDocker(docker *client.Client, err error) error {
	switch {
	case !client.IsErrConnectionFailed(err):
		return err
	case strings.Contains(err.Error(), "permission denied"): // Docker's client drops the type
		return nodeapi.NoDockerError(fmt.Sprintf("Docker's socket %s is closed to the node agent: run the agent as root", docker.DaemonHost()))
	}
	return noAnswer(docker)
}

func noAnswer(docker *client.Client) error {
	return nodeapi.NoDockerError(fmt.Sprintf("Docker does not answer at %s: start it, or give the node agent its address in DOCKER_HOST", docker.DaemonHost()))
}

// checkListening takes a new connection. A Docker that is stopping still answers on the old ones, and
// would fail each start that the room of its ended sandboxes lets in. systemd accepts in its place, so it must answer.
func checkListening(ctx context.Context, docker *client.Client) error {
	fresh := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return docker.Dialer()(ctx) },
	}}
	ping, _ := http.NewRequestWithContext(ctx, http.MethodHead, "http://docker/_ping", nil)
	resp, err := fresh.Do(ping)
	if err != nil {
		return noAnswer(docker)
	}
	return resp.Body.Close()
}

func explainPermission(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("the node agent may not change the machine's network (%w): run it as root, and in a container with NET_ADMIN, NET_BIND_SERVICE and SYS_ADMIN", err)
	}
	return err
}

// awaitCharge holds a request until the agent knows its sandboxes, unless Docker is why it does not.
func (s *server) awaitCharge(ctx context.Context) error {
	for {
		select {
		case <-s.inCharge:
			return nil
		default:
		}
		if _, err := s.docker.Ping(ctx, client.PingOptions{}); err != nil {
			return err
		}
		select {
		case <-s.inCharge:
		case <-time.After(time.Second):
		}
	}
}
