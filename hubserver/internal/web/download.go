package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	maxDownload  = 1 << 30
	downloadTime = 15 * time.Minute
	tooMuch      = 113 // an exit code that tar never has
)

// archive refuses up front what du shows to be too large. The sandbox can lie
// about that, so the hub counts too.
var archive = []string{"sh", "-c", fmt.Sprintf(
	`set -- $(du -sk . 2>/dev/null) 0; [ "$1" -le %d ] || exit %d; exec tar -czf - .`, maxDownload>>10, tooMuch)}

// download streams the working folder as a .tar.gz.
func (s *Site) download(w http.ResponseWriter, r *http.Request, held holder) {
	box := held.Sandbox()
	if box == nil || box.Status().State != api.StateRunning {
		s.message(w, http.StatusConflict, "There is nothing to download", "Your sandbox is not running.")
		return
	}
	box.Visited()
	ctx, cancel := context.WithTimeout(r.Context(), downloadTime)
	defer cancel()
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetWriteDeadline(time.Now().Add(downloadTime))
	defer func() { _ = deadlines.SetWriteDeadline(time.Time{}) }()

	out := &attachment{w: w, name: held.Name + ".tar.gz"}
	code, err := box.Exec(ctx, sandbox.Command{Args: archive, Stdout: out})
	// tar exits with 1 or 2 over a file that changed or cannot be read, and packs the rest.
	whole := err == nil && code <= 2 && out.size <= maxDownload
	switch {
	case out.size > 0 && whole:
	case out.size > 0:
		panic(http.ErrAbortHandler) // so that the browser does not take a part for the whole
	case code == tooMuch:
		s.message(w, http.StatusRequestEntityTooLarge, "Your files are too large", "A download holds 1 GiB at most. Delete some files, and try again.")
	default:
		s.Log.Warn("a download failed", "sandbox", box.ID, "code", code, "error", err)
		s.message(w, http.StatusBadGateway, "Your files could not be packed", "That needs sh, tar and gzip in the image."+tellInstructor)
	}
}

// An attachment sends its headers with the first byte, so that an error before
// that can still be a page.
type attachment struct {
	w    http.ResponseWriter
	name string
	size int64
}

func (a *attachment) Write(p []byte) (int, error) {
	if a.size == 0 && len(p) > 0 {
		h := a.w.Header()
		h.Set("Content-Type", "application/gzip")
		h.Set("Content-Disposition", `attachment; filename="`+a.name+`"`)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
	}
	if a.size += int64(len(p)); a.size > maxDownload {
		return 0, errors.New("the archive is larger than a download may be")
	}
	if len(p) == 0 {
		return 0, nil
	}
	return a.w.Write(p)
}
