package main

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/inner/archive"
)

type copyReport struct {
	To      string `json:"to"`
	Lacking string `json:"lacking,omitempty"`
}

func cpCommand() *cobra.Command {
	var o operator
	var maxSize string
	cmd := &cobra.Command{
		Use: "cp SEAT:PATH LOCAL | LOCAL SEAT:PATH", Short: "Copy a file or a folder out of a sandbox, or into it", Args: cobra.ExactArgs(2),
		Long: "Copy a file or a folder out of a sandbox, or into it, as its user. PATH is absolute, or within the working folder.\n" +
			"As with cp -r, a target that is a folder gets the copy inside it. FOLDER/. stands for what a folder holds.",
		Example: "  sandhub cp guest-3f9c2a81d0e4:report.ipynb .\n  sandhub cp data guest-3f9c2a81d0e4:",
		RunE: func(cmd *cobra.Command, args []string) error {
			fromSeat, from := splitPlace(args[0])
			toSeat, to := splitPlace(args[1])
			if (fromSeat == "") == (toSeat == "") {
				return errors.New("exactly one side must be SEAT:PATH. Put ./ before a local name that has a colon")
			}
			most, err := units.RAMInBytes(strings.TrimSuffix(strings.TrimSpace(maxSize), "i"))
			if err != nil {
				return fmt.Errorf("--max-size %q is not a size such as 20Gi", maxSize)
			}
			s, err := o.find(cmd.Context(), fromSeat+toSeat)
			if err != nil {
				return err
			}
			transfer := copier{o.hub(), s, most}.copyIn
			if fromSeat != "" {
				transfer = copier{o.hub(), s, most}.copyOut
			}
			report, err := transfer(cmd.Context(), from, to)
			if err != nil { // it may have a name of the sandbox's choosing
				return errors.New(inner.Printable(err.Error(), 2000))
			} else if o.asJSON {
				err = printJSON(cmd, report)
			}
			if err == nil && report.Lacking != "" {
				return errors.New("the copy lacks these files:\n" + inner.Printable(report.Lacking, len(report.Lacking)))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&maxSize, "max-size", "10Gi", "the most to copy out, since a sandbox can send without end")
	return o.addFlags(cmd)
}

// splitPlace returns no seat for a local path.
func splitPlace(place string) (seat, file string) {
	if seat, file, found := strings.Cut(place, ":"); found && seat != "" && !strings.Contains(seat, "/") {
		return seat, strings.TrimPrefix(file, "~/")
	}
	return "", place
}

type copier struct {
	hub     *api.Client
	sandbox api.Sandbox
	most    int64 // bytes to copy out
}

// nameInside returns what a copy is called inside a folder, which is "." if only its contents are meant.
func nameInside(source string) string {
	if name := path.Base(source); filepath.IsLocal(name) {
		return name
	}
	return "."
}

// copyOut lets the sandbox choose no name but those inside the folder that was asked for.
func (c copier) copyOut(ctx context.Context, from, to string) (report copyReport, err error) {
	kind, err := c.hub.FileKind(ctx, c.sandbox.ID, from)
	if err != nil {
		return report, err
	} else if !kind.Exists {
		return report, fmt.Errorf("%s has no file %q", c.sandbox.Owner, from)
	}
	folder, name := to, "."
	if info, err := os.Stat(to); (err == nil && info.IsDir()) || (!kind.Folder && strings.HasSuffix(to, "/")) {
		name = nameInside(cmp.Or(from, c.sandbox.Owner))
	} else if !kind.Folder {
		folder, name = filepath.Dir(to), filepath.Base(to)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return report, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return report, err
	}
	defer root.Close()
	unpack := unpackOne
	if kind.Folder {
		unpack = unpackFolder
	}
	report.To = filepath.Join(folder, name)
	err = pipe(func(packed io.Writer) (err error) {
		report.Lacking, err = c.hub.CopyOut(ctx, c.sandbox.ID, from, packed)
		return err
	}, func(packed io.Reader) error {
		return unpack(root, name, http.MaxBytesReader(nil, io.NopCloser(packed), c.most))
	})
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = fmt.Errorf("stopped after %s; raise --max-size", units.BytesSize(float64(c.most)))
	}
	return report, err
}

// unpackFolder follows no link out of parent, such as one that an earlier copy left.
func unpackFolder(parent *os.Root, name string, packed io.Reader) error {
	if err := parent.MkdirAll(name, 0o755); err != nil {
		return err
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return archive.Unpack(root, packed)
}

func unpackOne(root *os.Root, name string, packed io.Reader) error {
	content := tar.NewReader(packed)
	entry, err := content.Next()
	if errors.Is(err, io.EOF) || (err == nil && entry.Typeflag != tar.TypeReg) {
		return errors.New("that file cannot be copied: it is unreadable, no plain file, or the hub's credential")
	} else if err != nil {
		return err
	}
	return archive.Write(root, name, content, fs.FileMode(entry.Mode).Perm())
}

func (c copier) copyIn(ctx context.Context, from, to string) (report copyReport, err error) {
	source, err := filepath.EvalSymlinks(from)
	if err != nil {
		return report, err
	}
	info, err := os.Stat(source)
	if err != nil {
		return report, err
	}
	kind, err := c.hub.FileKind(ctx, c.sandbox.ID, to)
	if err != nil {
		return report, err
	}
	if kind.Folder || (!info.IsDir() && strings.HasSuffix(to, "/")) {
		to = path.Join(to, nameInside(from))
	}
	folder, pack := path.Dir(to), func(packed io.Writer) error { return packOne(packed, source, path.Base(to), info) }
	if info.IsDir() {
		root, err := os.OpenRoot(source)
		if err != nil {
			return report, err
		}
		defer root.Close()
		folder, pack = to, func(packed io.Writer) (err error) {
			report.Lacking, err = archive.Pack(packed, root, ".", inner.Packing{})
			return err
		}
	}
	report.To = to
	err = pipe(pack, func(packed io.Reader) error { return c.hub.CopyIn(ctx, c.sandbox.ID, folder, io.NopCloser(packed)) })
	return report, err
}

func packOne(to io.Writer, source, name string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", source)
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	packed := tar.NewWriter(to)
	if err := packed.WriteHeader(&tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size(), ModTime: info.ModTime()}); err != nil {
		return err
	}
	if _, err := io.CopyN(packed, file, info.Size()); err != nil {
		return err
	}
	return packed.Close()
}

// pipe returns the reader's error if there is one, which has the writer's if that came first.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	out, in := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		_ = in.CloseWithError(write(in))
	}()
	err := read(out)
	if err == nil {
		_, err = io.Copy(io.Discard, out)
	}
	_ = out.Close()
	<-written
	return err
}
