package web

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
)

const (
	maxDownload  = 1 << 30
	maxDownloads = 2 // of one seat at once
	downloadTime = 15 * time.Minute
	tooMuch      = 113 // an exit code that tar never has
)

// refuseTooMuch refuses up front what du shows to be too large. The sandbox can lie
// about that, so the hub counts too.
var refuseTooMuch = fmt.Sprintf(`set -- $(du -sk . 2>/dev/null) 0; [ "$1" -le %d ] || exit %d`, maxDownload>>10, tooMuch)

// download streams the working folder as a .tar.gz.
func (s *Site) download(w http.ResponseWriter, r *http.Request, held holder) {
	box := held.Sandbox()
	if box == nil || box.Status().State != api.StateRunning {
		s.message(w, http.StatusConflict, "There is nothing to download", "Your sandbox is not running.")
		return
	}
	if !held.Downloads.Enter(maxDownloads) {
		s.message(w, http.StatusTooManyRequests, "Your files are already on their way", "Wait for those downloads to finish.")
		return
	}
	defer held.Downloads.Leave()
	box.Visited()
	ctx, cancel := context.WithTimeout(r.Context(), downloadTime)
	defer cancel()
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetWriteDeadline(time.Now().Add(downloadTime))
	defer func() { _ = deadlines.SetWriteDeadline(time.Time{}) }()

	out := &attachment{w: w, name: held.Name + ".tar.gz"}
	err := pack(ctx, box, out)
	switch exit, _ := errors.AsType[*fleet.ExitError](err); {
	case err == nil:
	case out.begun:
		panic(http.ErrAbortHandler) // so that the browser does not take a part for the whole
	case errors.Is(err, fleet.ErrTooLarge), exit != nil && exit.Code == tooMuch:
		s.message(w, http.StatusRequestEntityTooLarge, "Your files are too large", "A download holds 1 GiB at most. Delete some files, and try again.")
	default:
		s.Log.Warn("a download failed", "sandbox", box.ID, "error", err)
		s.message(w, http.StatusBadGateway, "Your files could not be packed", "Try again in a moment. That needs sh and tar in the image."+tellInstructor)
	}
}

// pack compresses on the hub, which has to read the archive to leave its credentials out.
func pack(ctx context.Context, box *fleet.Sandbox, out io.Writer) error {
	buffer := bufio.NewWriterSize(out, 32<<10)
	compressed, _ := gzip.NewWriterLevel(buffer, gzip.BestSpeed)
	archive := tar.NewWriter(compressed)
	lacking, err := box.Pack(ctx, refuseTooMuch, archive, maxDownload)
	if err != nil {
		return err
	}
	if lacking != "" {
		note := "These files are missing from this download, or were changing:\n" + lacking + "\n"
		_ = archive.WriteHeader(&tar.Header{Name: "./sandhub-missing-files.txt", Mode: 0o644, Size: int64(len(note)), ModTime: time.Now()})
		_, _ = io.WriteString(archive, note) // Close tells of a failure
	}
	return errors.Join(archive.Close(), compressed.Close(), buffer.Flush())
}

// An attachment sends its headers with the first byte, so that an error before
// that can still be a page.
type attachment struct {
	w     http.ResponseWriter
	name  string
	begun bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		h := a.w.Header()
		h.Set("Content-Type", "application/gzip")
		h.Set("Content-Disposition", `attachment; filename="`+a.name+`"`)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
	}
	return a.w.Write(p)
}
