package agent

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// ownBinary is what runs, even if an upgrade has replaced the file.
const ownBinary = "/proc/self/exe"

// checkStatic fails if this program could not run in any image.
func checkStatic() error {
	program, err := elf.Open(ownBinary)
	if err != nil {
		return err
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return &sandbox.Failure{
			Cause:  sandbox.StartFailed,
			Detail: "The node's sandhub is linked dynamically, so it cannot run alone in an image. Build it with CGO_ENABLED=0, as `make build` does.",
		}
	}
	return nil
}

var probeTag = sync.OnceValues(func() (string, error) {
	if err := checkStatic(); err != nil {
		return "", err
	}
	binary, err := os.Open(ownBinary)
	if err != nil {
		return "", err
	}
	defer binary.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, binary)
	return fmt.Sprintf("%s:%.8x", sandbox.ProbeImage, hash.Sum(nil)), err
})

func (i *images) findProbe(ctx context.Context) (client.ImageInspectResult, error) {
	tag, err := probeTag()
	if err == nil {
		err = i.share(ctx, tag, func(ctx context.Context) error {
			if _, err := i.docker.ImageInspect(ctx, tag); !errdefs.IsNotFound(err) {
				return err
			}
			i.removeProbes(ctx)
			return i.importProbe(ctx, tag)
		})
	}
	if err != nil {
		return client.ImageInspectResult{}, err
	}
	return i.docker.ImageInspect(ctx, tag)
}

// removeProbes leaves those that are in use, which Docker refuses to remove.
func (i *images) removeProbes(ctx context.Context) {
	older, _ := i.docker.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", sandbox.ProbeImage)})
	for _, image := range older.Items {
		_, _ = i.docker.ImageRemove(ctx, image.ID, client.ImageRemoveOptions{})
	}
}

func (i *images) importProbe(ctx context.Context, tag string) error {
	archive, w := io.Pipe()
	defer archive.Close()
	go func() { w.CloseWithError(writeProbe(tar.NewWriter(w))) }()
	progress, err := i.docker.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, tag, client.ImageImportOptions{})
	if err != nil {
		return fmt.Errorf("importing %s: %w", tag, err)
	}
	defer progress.Close()
	_, err = io.Copy(io.Discard, progress)
	return err
}

func writeProbe(w *tar.Writer) error {
	binary, err := os.Open(ownBinary)
	if err != nil {
		return err
	}
	defer binary.Close()
	info, err := binary.Stat()
	if err != nil {
		return err
	}
	if err := w.WriteHeader(&tar.Header{Name: "sandhub", Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(w, binary)
	return errors.Join(err, w.Close())
}
