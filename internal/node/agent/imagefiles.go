package agent

import (
	"archive/tar"
	"context"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

const (
	maxImageFileBytes = 4 << 20
	neverStarted      = "/never-started"
)

// imageFiles reaches an image's files through a container that is never started.
type imageFiles struct {
	docker    *client.Client
	container string
}

func openImage(ctx context.Context, docker *client.Client, image client.ImageInspectResult) (imageFiles, error) {
	// Files under a VOLUME would be left out of a commit. A tmpfs in its place
	// keeps Docker from making the volume, and is itself never mounted.
	notVolumes := map[string]string{}
	for path := range image.Config.Volumes {
		notVolumes[path] = ""
	}
	created, err := docker.ContainerCreate(ctx, client.ContainerCreateOptions{
		Config:     &container.Config{Image: image.ID, Entrypoint: []string{neverStarted}},
		HostConfig: &container.HostConfig{NetworkMode: "none", Tmpfs: notVolumes},
	})
	if err != nil {
		return imageFiles{}, fmt.Errorf("opening the image: %w", err)
	}
	return imageFiles{docker: docker, container: created.ID}, nil
}

// close can at worst leave a container that holds nothing and never ran.
func (f imageFiles) close(ctx context.Context) {
	_ = removeContainer(context.WithoutCancel(ctx), f.docker, f.container)
}

// resolve follows path if it is a link, and reports whether there is anything at the end.
func (f imageFiles) resolve(ctx context.Context, path string) (string, bool, error) {
	found, err := f.docker.ContainerStatPath(ctx, f.container, client.ContainerStatPathOptions{Path: path})
	if errdefs.IsNotFound(err) {
		return path, false, nil
	}
	if target := found.Stat.LinkTarget; err == nil && target != "" && target != path {
		return f.resolve(ctx, target)
	}
	return path, err == nil, err
}

func (f imageFiles) archive(ctx context.Context, path string) (io.ReadCloser, error) {
	copied, err := f.docker.CopyFromContainer(ctx, f.container, client.CopyFromContainerOptions{SourcePath: path})
	return copied.Content, err
}

// read returns a file's text, which is empty if there is no such file.
func (f imageFiles) read(ctx context.Context, path string) (string, error) {
	path, exists, err := f.resolve(ctx, path)
	if !exists {
		return "", err
	}
	archive, err := f.archive(ctx, path)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	file := tar.NewReader(archive)
	if _, err := file.Next(); err != nil {
		return "", fmt.Errorf("reading %s from the image: %w", path, err)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxImageFileBytes))
	return string(text), err
}
