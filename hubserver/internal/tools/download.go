package tools

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
)

const (
	maxArchive  = 1 << 30
	maxArchives = 2 // of one seat at once
	archiveTime = 15 * time.Minute

	// writeTime is for each piece of a download.
	writeTime = 2 * time.Minute
)

// Download streams the working folder as a .tar.gz, whatever tools the profile has.
func (t *Tools) Download(c Call) error { return t.perform(c, (*Tools).downloadFolder) }

func (t *Tools) downloadFolder(c Call) error {
	return t.send(c, func(folder string, out *attachment, progress *transfer) error {
		if !c.Downloads.Enter(maxArchives) {
			return apierr.New(http.StatusTooManyRequests, "Your files are already on their way. Wait for those downloads to finish.")
		}
		defer c.Downloads.Leave()
		ctx, cancel := context.WithTimeout(c.Context(), archiveTime)
		defer cancel()
		out.name, out.mediaType = path.Base(cmp.Or(folder, c.Sandbox.Owner))+".tar.gz", "application/gzip"

		// The hub compresses, since it has to read the archive to leave its credentials out.
		buffer := bufio.NewWriterSize(out, 32<<10)
		compressed, _ := gzip.NewWriterLevel(buffer, gzip.BestSpeed)
		archive := tar.NewWriter(compressed)
		lacking, err := c.Sandbox.Pack(ctx, fleet.Packing{Path: folder, Most: maxArchive, Progress: progress.report}, archive)
		if err != nil {
			return err
		}
		if lacking != "" {
			progress.update(func(s *transferState) { s.Lacking = lacking })
			note := "These files are missing from this download, or were changing:\n" + lacking + "\n"
			_ = archive.WriteHeader(&tar.Header{Name: "./sandhub-missing-files.txt", Mode: 0o644, Size: int64(len(note)), ModTime: time.Now()})
			_, _ = io.WriteString(archive, note) // Close tells of a failure
		}
		return errors.Join(archive.Close(), compressed.Close(), buffer.Flush())
	})
}

func (t *Tools) downloadFile(c Call) error {
	return t.send(c, func(name string, out *attachment, progress *transfer) error {
		file, err := c.Sandbox.Inner().Read(c.Context(), name)
		if err != nil {
			return err
		}
		defer file.Close()
		out.name, out.mediaType, out.length = path.Base(name), "application/octet-stream", strconv.FormatInt(file.Size, 10)
		progress.report(0, file.Size)
		if _, err := io.CopyN(io.MultiWriter(out, progress), file, file.Size); err != nil {
			return err
		}
		_, err = out.Write(nil) // for an empty one
		return err
	})
}

func (t *Tools) send(c Call, write func(name string, out *attachment, progress *transfer) error) error {
	c.Sandbox.Visited()
	out := &attachment{w: c.Writer, deadlines: http.NewResponseController(c.Writer)}
	defer func() { _ = out.deadlines.SetWriteDeadline(time.Time{}) }()
	err := t.track(c, func(progress *transfer) error {
		name, err := c.path()
		if err != nil {
			return err
		}
		return write(name, out, progress)
	})
	if err != nil && out.begun {
		panic(http.ErrAbortHandler) // so that the browser does not take a part for the whole
	}
	return err
}

// An attachment sends its headers with the first byte, so that an error before
// that can still be a page. No browser shows it as one, whatever it holds.
type attachment struct {
	w                       http.ResponseWriter
	deadlines               *http.ResponseController
	name, mediaType, length string
	begun                   bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		h := a.w.Header()
		h.Set("Content-Type", a.mediaType)
		h.Set("Content-Disposition", disposition(a.name))
		h.Set("Content-Security-Policy", "sandbox")
		if a.length != "" {
			h.Set("Content-Length", a.length)
		}
	}
	_ = a.deadlines.SetWriteDeadline(time.Now().Add(writeTime))
	return a.w.Write(p)
}

// disposition quotes even a name that needs none, since scripts have come to look for that.
func disposition(name string) string {
	header := mime.FormatMediaType("attachment", map[string]string{"filename": strings.ToValidUTF8(name, "_")})
	if header == "attachment; filename="+name {
		return `attachment; filename="` + name + `"`
	}
	return header
}
