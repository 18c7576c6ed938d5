package agent

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// derive commits, as image.Ref, a copy of base in which user owns the working
// folder. Nothing in a sandbox has the right to do that after the start.
func derive(ctx context.Context, docker *client.Client, base client.ImageInspectResult, image nodeapi.Image, user account) error {
	files, err := openImage(ctx, docker, base)
	if err != nil {
		return err
	}
	defer files.close(ctx)

	// Through a file, because Docker will not read and write one container at once.
	layer, err := os.CreateTemp("", "sandhub-layer-")
	if err != nil {
		return err
	}
	defer layer.Close()
	if err := os.Remove(layer.Name()); err != nil {
		return err
	}
	w := tar.NewWriter(layer)
	if err := errors.Join(addTmp(ctx, w, files), addWorkDir(ctx, w, files, image.WorkDir, user), w.Close()); err != nil {
		return err
	}
	if _, err := layer.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if _, err := docker.CopyToContainer(ctx, files.container, client.CopyToContainerOptions{DestinationPath: "/", Content: layer}); err != nil {
		return fmt.Errorf("handing %s to the sandbox's user: %w", image.WorkDir, err)
	}
	_, err = docker.ContainerCommit(ctx, files.container, client.ContainerCommitOptions{Reference: image.Ref})
	return err
}

// addTmp makes /tmp writable, and not empty: gVisor would put an empty one in
// memory, where the disk limit does not reach.
func addTmp(ctx context.Context, w *tar.Writer, files imageFiles) error {
	tmp, _, err := files.resolve(ctx, "/tmp")
	if err != nil {
		return err
	}
	return errors.Join(
		w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "." + tmp, Mode: 0o1777, ModTime: time.Now()}),
		w.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: "." + tmp + "/.keep", Mode: 0o444, ModTime: time.Now()}),
	)
}

func addWorkDir(ctx context.Context, w *tar.Writer, files imageFiles, workDir string, user account) error {
	dir, exists, err := files.resolve(ctx, workDir)
	if err != nil {
		return err
	}
	if !exists {
		return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "." + dir, Mode: 0o755, Uid: user.uid, Gid: user.gid, ModTime: time.Now()})
	}
	archive, err := files.archive(ctx, dir)
	if err != nil {
		return err
	}
	defer archive.Close()
	r := tar.NewReader(archive)
	for first := true; ; first = false {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading %s from the image: %w", dir, err)
		}
		if first && header.Typeflag != tar.TypeDir {
			return &sandbox.Failure{Cause: sandbox.StartFailed, Detail: fmt.Sprintf("work_dir %q is a file in the image. Name a folder.", workDir)}
		}
		handOver(header, path.Dir(dir), user)
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.Copy(w, r); err != nil {
			return err
		}
	}
}

// handOver gives an entry to user, and makes its name relative to the root instead of parent.
func handOver(header *tar.Header, parent string, user account) {
	header.Name = "." + path.Join(parent, header.Name)
	if header.Typeflag == tar.TypeLink {
		header.Linkname = "." + path.Join(parent, header.Linkname)
	}
	header.Uid, header.Gid, header.Uname, header.Gname = user.uid, user.gid, "", ""
	header.Mode |= 0o600
	if header.Typeflag == tar.TypeDir {
		header.Mode |= 0o100
	}
	header.Format = tar.FormatPAX // the name may have outgrown its old format
}
