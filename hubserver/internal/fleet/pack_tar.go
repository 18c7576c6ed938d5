package fleet

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// A sandbox with no inner agent is packed by its image's tar.

const (
	// tooLargeMark ends the name of an empty file that stands for one which was too large to pack.
	tooLargeMark = ".sandhub-too-large"

	tooMuch = 113 // an exit code that tar never has
)

// preparation does in a shell what the agent would.
func (p Packing) preparation() string {
	if p.Final {
		return fmt.Sprintf(`{ chmod -R u+rX "$PWD"; find . -xdev -type f -size +%d -exec sh -c 'rm -f "$0" && : >"$0%s"' {} \; ; } 2>/dev/null`,
			p.Most/tarBlock, tooLargeMark)
	}
	return fmt.Sprintf(`set -- $(du -sk . 2>/dev/null) 0; [ "$1" -le %d ] || exit %d`, p.Most>>10, tooMuch)
}

// packWithTar gives tar no options, since busybox's may have none. Its exit status
// says little: 1 may mean a file that changed, or that nothing was written.
func (s *Sandbox) packWithTar(ctx context.Context, job Packing, to *tar.Writer) (lacking string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output, sink := io.Pipe()
	ran := make(chan error, 1)
	go func() {
		ran <- s.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", job.preparation() + "\nexec tar -cf - ."}, Stdout: sink})
		_ = sink.Close()
	}()
	defer output.Close()

	var notes tailWriter
	copied := newArchiveCopy(job, to, 0)
	err = readArchive(output, 2*job.Most, func(entry *tar.Header, content io.Reader) error {
		if name, marked := strings.CutSuffix(entry.Name, tooLargeMark); marked {
			_, _ = fmt.Fprintf(&notes, "%s: larger than %d MiB\n", strings.TrimPrefix(name, "./"), job.Most>>20)
			return nil
		}
		return copied.add(entry, content)
	})
	if err == nil {
		_, _ = io.CopyN(io.Discard, output, mostPadding)
	}
	_ = output.Close()
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		cancel()
		<-ran
		return "", err
	}
	failure := <-ran
	switch exit, _ := errors.AsType[*ExitError](failure); {
	case exit != nil && exit.Code <= 2 && err == nil && copied.entries > 0:
		return strings.TrimSpace(string(notes) + exit.Said), nil
	case exit != nil && exit.Code == tooMuch:
		return "", job.tooLarge()
	case failure != nil:
		return "", failure
	}
	return strings.TrimSpace(string(notes)), err
}
