package tokenapi

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/tools"
	"github.com/sandhub/sandhub/internal/inner"
)

const tarType = "application/x-tar"

func (a *API) addFileRoutes() {
	const pattern = "/api/sandboxes/{id}/files"
	where := queryParameter("path", "Absolute, or within the working folder. Default: that folder.")
	streamRoute[none, string](a, "GET "+pattern, "Copy out a file, or what a folder holds, as a tar archive", tarType, a.copyOut, where)
	streamRoute[none, none](a, "PUT "+pattern, "Unpack a tar archive into a folder", "", a.copyIn, where)
	a.spec.OpenAPI().Paths[pattern].Put.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{tarType: {}}}
	plainRoute(a, "GET "+pattern+"/kind", "Tell a folder from a file", a.fileKind, where)
}

// entered returns a sandbox that an operator may work in.
func (a *API) entered(c call) (*fleet.Sandbox, error) {
	box := a.Fleet.Live(c.PathValue("id"))
	if box == nil || box.Status().State != api.StateRunning {
		return nil, a.whyNotLive(c.PathValue("id"))
	} else if box.Pooled() {
		return nil, &api.Error{Status: http.StatusConflict, Detail: "That sandbox is in the warm pool, and somebody is to get it untouched."}
	}
	return box, nil
}

func (a *API) fileKind(c call, _ none) (api.FileKind, error) {
	box, err := a.entered(c)
	if err != nil {
		return api.FileKind{}, err
	}
	path := c.URL.Query().Get("path")
	if path == "" {
		return api.FileKind{Exists: true, Folder: true}, nil
	}
	found, err := box.Inner().Stat(c.Context(), path)
	if err != nil && inner.KindOf(err) != inner.Missing {
		return api.FileKind{}, tools.Explain(err)
	}
	return api.FileKind{Exists: err == nil, Folder: found.Mode.IsDir()}, nil
}

func (a *API) copyOut(c call, _ none) error {
	box, err := a.entered(c)
	if err != nil {
		return err
	}
	path := c.URL.Query().Get("path")
	a.Audit.Record(c.by.Actor, "copy-out", box.Owner, fmt.Sprintf("sandbox %s: %.2000q", box.ID, path))
	answer := &archiveAnswer{w: c.w}
	buffer := bufio.NewWriterSize(answer, 64<<10)
	archive := tar.NewWriter(buffer)
	lacking, err := box.Pack(c.Context(), fleet.Packing{Path: path, Most: math.MaxInt64 / 4}, archive)
	if err == nil {
		err = errors.Join(archive.Close(), buffer.Flush())
	}
	if err != nil && answer.begun {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	} else if err != nil {
		return tools.Explain(err)
	}
	const longest = 1000 // Go's client takes 4 KiB of trailers
	c.w.Header().Set(api.LackingTrailer, url.QueryEscape(inner.Printable(lacking, longest)))
	return nil
}

// An archiveAnswer sends its headers with the first byte, so that an error before that can still be told.
type archiveAnswer struct {
	w     http.ResponseWriter
	begun bool
}

func (a *archiveAnswer) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", tarType)
		a.w.Header().Set("Trailer", api.LackingTrailer)
	}
	return a.w.Write(p)
}

func (a *API) copyIn(c call, _ none) error {
	box, err := a.entered(c)
	if err != nil {
		return err
	}
	path := c.URL.Query().Get("path")
	a.Audit.Record(c.by.Actor, "copy-in", box.Owner, fmt.Sprintf("sandbox %s: %.2000q", box.ID, path))
	body, err := tools.Bound(c.Request, box)
	if err == nil {
		err = box.Inner().Unpack(c.Context(), path, body)
	}
	if err != nil {
		return tools.Explain(err)
	}
	c.w.WriteHeader(http.StatusNoContent)
	return nil
}
