package tools

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/inner"
)

// path returns the call's file, within the working folder. It is empty for that folder.
func (c Call) path() (string, error) {
	const longest = 4 << 10
	switch name := path.Clean(c.name); {
	case name == ".":
		return "", nil
	case !filepath.IsLocal(name) || len(name) > longest || strings.ContainsRune(name, 0):
		return "", apierr.New(http.StatusBadRequest, "That is not a path inside your working folder.")
	case fleet.IsCredential(name):
		return "", apierr.New(http.StatusForbidden, "That is the hub's credential for the warehouse, which stays in the sandbox.")
	default:
		return name, nil
	}
}

type listing struct {
	Items []entry `json:"items"`
	More  bool    `json:"more"`
}

type entry struct {
	Name     string    `json:"name"`
	Escaped  string    `json:"escaped"` // for a URL, and exact even if the name is not UTF-8
	Kind     string    `json:"kind"`    // folder, file or other
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

func (*Tools) listFolder(c Call) error {
	folder, err := c.path()
	if err = cmp.Or(err, c.charge(8*inner.MaxListing)); err != nil {
		return err
	}
	found, more, err := c.Sandbox.Inner().List(c.Context(), folder)
	if err != nil {
		return err
	}
	listed := listing{Items: []entry{}, More: more}
	for _, e := range found {
		const longestName = 255
		name, kind := string(e.Name), "other"
		if len(name) > longestName || name != path.Base(name) || !filepath.IsLocal(name) || fleet.IsCredential(path.Join(folder, name)) {
			continue
		} else if e.Mode.IsDir() {
			kind = "folder"
		} else if e.Mode.IsRegular() {
			kind = "file"
		}
		listed.Items = append(listed.Items, entry{Name: name, Escaped: url.PathEscape(name), Kind: kind, Size: e.Size, Modified: e.Modified})
	}
	slices.SortFunc(listed.Items, func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
	return answer(c, listed)
}

func (*Tools) remove(c Call) error {
	name, err := c.path()
	if err != nil {
		return err
	}
	return done(c, c.Sandbox.Inner().Remove(c.Context(), name))
}

// upload replaces a file only if the query says so.
func (t *Tools) upload(c Call) error {
	return t.track(c, func(progress *transfer) error {
		name, err := c.path()
		if err != nil {
			return err
		}
		body, err := Bound(c.Request, c.Sandbox)
		if err != nil {
			return err
		}
		progress.report(0, c.ContentLength)
		return done(c, c.Sandbox.Inner().Write(c.Context(), name, io.TeeReader(body, progress), c.URL.Query().Has("replace")))
	})
}

// Bound returns a request's body, or refuses one that would end the sandbox. Without a disk,
// files are in its memory, and the kernel kills before it says that there is no space.
func Bound(r *http.Request, box *fleet.Sandbox) (io.Reader, error) {
	const spare = 24 << 20
	if !box.KeepsFilesInMemory() {
		return r.Body, nil
	}
	used, err := box.Stats(r.Context())
	if err != nil {
		return nil, err
	}
	room := max(box.Profile.MemoryBytes-used.MemoryBytes-spare, 64<<10)
	tooLarge := apierr.New(http.StatusInsufficientStorage, "The sandbox keeps its files in memory, and has room for %s more.", units.BytesSize(float64(room)))
	if r.ContentLength > room {
		return nil, tooLarge
	}
	return &bounded{from: r.Body, room: room, over: tooLarge}, nil
}

type bounded struct {
	from io.Reader
	room int64
	over error
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	if b.room -= int64(n); b.room < 0 {
		return 0, b.over
	}
	return n, err
}
