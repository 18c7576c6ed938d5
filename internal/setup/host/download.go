package host

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
)

// source returns where a publisher's file comes from: under a mirror, its host
// becomes the first folder.
func (m *machine) source(url string) string {
	if m.spec.Mirror == "" {
		return url
	}
	return strings.TrimRight(m.spec.Mirror, "/") + "/" + strings.TrimPrefix(url, "https://")
}

func (m *machine) fetch(ctx context.Context, url string, to io.Writer, limit int64) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.source(url), nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("%w. On a closed network, set a mirror", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", req.URL.Redacted(), resp.Status)
	}
	_, err = io.Copy(to, io.LimitReader(resp.Body, limit))
	return err
}

// listedSum finds a file's checksum in its publisher's list: lines as sha256sum
// writes them, or GitHub's description of a release.
func listedSum(list, name string) string {
	var release struct {
		Assets []struct{ Name, Digest string }
	}
	_ = json.Unmarshal([]byte(list), &release)
	for _, asset := range release.Assets {
		if asset.Name == name {
			return strings.TrimPrefix(asset.Digest, "sha256:")
		}
	}
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
			return strings.ToLower(fields[0])
		}
	}
	return ""
}

// download calls use with a file that matches its publisher's list, and then removes it.
func (m *machine) download(ctx context.Context, url, listURL string, use func(path string) error) error {
	var list strings.Builder
	if err := m.fetch(ctx, listURL, &list, 4<<20); err != nil {
		return err
	}
	want := listedSum(list.String(), path.Base(url))
	var sum hash.Hash
	switch len(want) {
	case 2 * sha256.Size:
		sum = sha256.New()
	case 2 * sha512.Size:
		sum = sha512.New()
	default:
		return fmt.Errorf("%s gives no checksum for %s", listURL, path.Base(url))
	}
	saved, err := os.CreateTemp("/var/tmp", "sandhub-download-*")
	if err != nil {
		return err
	}
	defer func() { _, _ = saved.Close(), os.Remove(saved.Name()) }()
	if err := m.fetch(ctx, url, io.MultiWriter(saved, sum), 8<<30); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != want {
		return fmt.Errorf("%s has the checksum %s, but its publisher lists %s", url, got, want)
	}
	return use(saved.Name())
}
