package agent

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	dockerspec "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/moby/moby/client"
	"github.com/opencontainers/go-digest"
)

type archiveManifest struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// dropVolumes makes ref a copy of base that has no VOLUME. Docker mounts a host folder with
// no quota at each, and neither a container's settings nor a commit can take one away.
// The copy shares the layers.
func dropVolumes(ctx context.Context, docker *client.Client, base client.ImageInspectResult, ref string) error {
	saved, err := docker.ImageSave(ctx, []string{base.ID})
	if err != nil {
		return err
	}
	defer saved.Close()
	edited, w := io.Pipe()
	defer edited.Close()
	go func() {
		w.CloseWithError(replaceConfig(tar.NewWriter(w), tar.NewReader(saved), configWithoutVolumes(base), ref))
	}()
	progress, err := docker.ImageLoad(ctx, edited, client.ImageLoadWithQuiet(true))
	if err != nil {
		return fmt.Errorf("copying the image without its volumes: %w", err)
	}
	defer progress.Close()
	said, _ := io.ReadAll(progress)
	if _, err := docker.ImageInspect(ctx, ref); err != nil {
		return fmt.Errorf("copying the image without its volumes: %w (%.300s)", err, said)
	}
	return nil
}

func configWithoutVolumes(base client.ImageInspectResult) []byte {
	image := dockerspec.DockerOCIImage{Config: *base.Config}
	image.OS, image.Architecture, image.Variant, image.RootFS.Type = base.Os, base.Architecture, base.Variant, base.RootFS.Type
	for _, layer := range base.RootFS.Layers {
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, digest.Digest(layer))
	}
	// The entry point is how pruning knows a derived image.
	image.Config.Volumes, image.Config.Entrypoint, image.Config.Cmd = nil, []string{neverStarted}, nil
	encoded, _ := json.Marshal(image) // it has just been decoded
	return encoded
}

// replaceConfig copies what `docker save` wrote. It leaves out the other indexes, which Docker would prefer.
func replaceConfig(w *tar.Writer, r *tar.Reader, config []byte, ref string) error {
	var manifests []archiveManifest
	for {
		header, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && len(manifests) > 0:
			name := fmt.Sprintf("%x.json", sha256.Sum256(config))
			manifest, _ := json.Marshal([]archiveManifest{{Config: name, RepoTags: []string{ref}, Layers: manifests[0].Layers}})
			return errors.Join(addFile(w, name, config), addFile(w, "manifest.json", manifest), w.Close())
		case err != nil:
		case header.Name == "manifest.json":
			err = json.NewDecoder(r).Decode(&manifests)
		case !slices.Contains([]string{"index.json", "oci-layout", "repositories"}, header.Name):
			if err = w.WriteHeader(header); err == nil {
				_, err = io.Copy(w, r)
			}
		}
		if err != nil {
			return fmt.Errorf("reading the saved image: %w", err)
		}
	}
}

func addFile(w *tar.Writer, name string, content []byte) error {
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := w.Write(content)
	return err
}
