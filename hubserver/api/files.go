package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// FileKind is what a sandbox has at a path.
type FileKind struct {
	Exists bool `json:"exists"`
	Folder bool `json:"folder"`
}

// LackingTrailer follows an archive. It names the files that could not be read, escaped as in a query.
const LackingTrailer = "Sandhub-Lacking"

func filesRoute(id, route, path string) string {
	return "sandboxes/" + url.PathEscape(id) + route + "?" + url.Values{"path": {path}}.Encode()
}

// FileKind tells what is at a path, which is absolute or within the sandbox's working folder.
func (c *Client) FileKind(ctx context.Context, id, path string) (FileKind, error) {
	return call[FileKind](ctx, c, http.MethodGet, filesRoute(id, "/files/kind", path), nil)
}

// CopyOut writes a file, or what a folder holds, as a tar archive. It returns what that
// lacks, a line each. The archive is the sandbox's word: unpack it with care. It is audited.
func (c *Client) CopyOut(ctx context.Context, id, path string, archive io.Writer) (lacking string, err error) {
	resp, err := c.send(ctx, http.MethodGet, filesRoute(id, "/files", path), nil)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(archive, resp.Body); err != nil {
		return "", err
	}
	return url.QueryUnescape(resp.Trailer.Get(LackingTrailer))
}

// CopyIn unpacks a tar archive into a folder, which it makes if need be. It is audited.
func (c *Client) CopyIn(ctx context.Context, id, folder string, archive io.Reader) error {
	resp, err := c.stream(ctx, http.MethodPut, filesRoute(id, "/files", folder), "application/x-tar", archive)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}
