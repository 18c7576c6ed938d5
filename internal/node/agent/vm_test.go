package agent

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func writeUnder(t *testing.T, root, name, content string) string {
	t.Helper()
	path := filepath.Join(root, name)
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o700) != nil {
		t.Fatal("cannot write", path)
	}
	return path
}

func TestAVMsCPUIsCappedInItsOwnCgroupOnly(t *testing.T) {
	for listed, quotaFile := range map[string]string{
		"0::/docker/c1\n": "docker/c1/cpu.max",
		"5:cpuset:/\n4:cpu,cpuacct:/docker/c1\n0::/": "cpu/docker/c1/cpu.cfs_quota_us",
		"0::/system.slice/containerd.service\n":      "",
	} {
		root := t.TempDir()
		writeUnder(t, root, "proc/7/cgroup", listed)
		group, err := cpuCgroup(root, 7, "c1")
		if (err != nil) != (quotaFile == "") {
			t.Errorf("%q: %v", listed, err)
		}
		if err != nil {
			continue
		}
		file := writeUnder(t, root, "sys/fs/cgroup/"+quotaFile, map[string]string{"cpu.max": "max 100000", "cpu.cfs_quota_us": "-1"}[filepath.Base(quotaFile)])
		if group.cappedAt(450) {
			t.Errorf("%q is capped from the start", listed)
		}
		err = group.capCPU(t.Context(), 450)
		if written, _ := os.ReadFile(file); string(written) != "45000" || !group.cappedAt(450) || group.cappedAt(449) {
			t.Errorf("%q got %q: %v", listed, written, err)
		}
	}
}

func TestSystemdIsAskedToCapItsOwnUnits(t *testing.T) {
	systemctl := writeUnder(t, t.TempDir(), "systemctl", "#!/bin/sh\necho \"$*\" >\"$0.log\"")
	t.Setenv("PATH", filepath.Dir(systemctl))
	err := cgroup{dir: "/nowhere/docker-c1.scope"}.capCPU(t.Context(), 2255)
	if asked, _ := os.ReadFile(systemctl + ".log"); string(asked) != "set-property --runtime docker-c1.scope CPUQuota=225.5%\n" {
		t.Errorf("got %q, %v", asked, err)
	}
}

func TestOnlyAGuestThatNeverAnswersHasNoInterface(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for silence, attached := range map[time.Duration]bool{0: true, securingTime / 2: true, 2 * securingTime: false} {
			bound := make(chan struct{})
			time.AfterFunc(time.Hour, func() { close(bound) }) // nothing can answer before that
			answers := time.Now().Add(time.Hour + silence)
			err := awaitInterface(t.Context(), &tenant{bound: bound}, func(context.Context, string, string) (net.Conn, error) {
				if time.Now().Before(answers) {
					return nil, syscall.EHOSTUNREACH
				}
				return nil, syscall.ECONNREFUSED
			}, func() float64 { return 0 })
			if (err == nil) != attached || (err != nil && !strings.Contains(err.Error(), "did not attach")) {
				t.Errorf("after %v of silence: %v", silence, err)
			}
		}
	})
}

func TestARefusalByTheNodesKernelIsNotTheGuests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bound, resets := make(chan struct{}), 0.0
		close(bound)
		err := awaitInterface(t.Context(), &tenant{bound: bound}, func(context.Context, string, string) (net.Conn, error) {
			resets++
			return nil, syscall.ECONNREFUSED
		}, func() float64 { return resets })
		if err == nil || !strings.Contains(err.Error(), "did not attach") {
			t.Errorf("got %v", err)
		}
	})
}

func TestKatasConfigIsTheOneThatDockerNames(t *testing.T) {
	own := writeUnder(t, t.TempDir(), "daemon.json", `{"runtimes": {"sandhub-kata": {"options": {"ConfigPath": "/etc/own.toml"}}}}`)
	for file, want := range map[string]string{own: "/etc/own.toml", own + ".absent": kata.Config} {
		if got := kataConfig(file, nodeapi.KataRuntime); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// startingDocker tells of the start of one container, which has no network, and counts kills.
type startingDocker struct {
	runtime string
	kills   atomic.Int32
}

func (d *startingDocker) RoundTrip(r *http.Request) (*http.Response, error) {
	var body io.Reader = strings.NewReader("[]")
	switch {
	case strings.HasSuffix(r.URL.Path, "/events"):
		rest, end := io.Pipe()
		context.AfterFunc(r.Context(), func() { _ = end.Close() })
		body = io.MultiReader(strings.NewReader(`{"Action": "start", "Actor": {"ID": "c1", "Attributes": {"`+allocLabel+`": "a1"}}}`+"\n"), rest)
	case strings.HasSuffix(r.URL.Path, "/c1/json"):
		body = strings.NewReader(`{"Id": "c1", "State": {"Running": true}, "Config": {}, "NetworkSettings": {}, "HostConfig": {"Runtime": "` + d.runtime + `"}}`)
	case strings.HasSuffix(r.URL.Path, "/c1/kill"):
		d.kills.Add(1)
	}
	return &http.Response{StatusCode: 200, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
}

func TestAVMThatCannotBeSecuredRunsNoCommandAndIsEnded(t *testing.T) {
	for runtime, ended := range map[string]bool{nodeapi.KataRuntime: true, "sandhub-gvisor": false} {
		synctest.Test(t, func(t *testing.T) {
			daemon := &startingDocker{runtime: runtime}
			docker, err := client.New(client.WithHTTPClient(&http.Client{Transport: daemon}), client.WithAPIVersion("1.44"))
			if err != nil {
				t.Fatal(err)
			}
			c := newContainers(docker, nil, slog.New(slog.DiscardHandler))
			c.stopping = func() bool { return false }
			go func() { _ = c.follow(t.Context()) }()
			time.Sleep(2 * securingTime)
			_, refusal := c.secured("a1")
			_, err = c.lastOutput(t.Context(), "a1")
			failure, failed := errors.AsType[*sandbox.Failure](err)
			if (refusal != nil) != ended || (daemon.kills.Load() == 1) != ended || failed != ended || (failed && failure.Cause != sandbox.StartFailed) {
				t.Errorf("under %s, got %v, %d kills and %v", runtime, refusal, daemon.kills.Load(), err)
			}
		})
	}
}
