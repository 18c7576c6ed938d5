package warehouse

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/internal/definition/prefix"
)

type bucket struct {
	store  cloud.Store
	prefix prefix.Prefix
	client http.Client
}

// request reads an object or, for no key, the bucket itself.
func (b *bucket) request(ctx context.Context, method, key string, query url.Values, byteRange string) (*http.Response, error) {
	address := strings.TrimSuffix(b.store.BucketURL()+"/"+httpbinding.EscapePath(key, false), "/")
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	if byteRange != "" {
		req.Header.Set("Range", byteRange)
	}
	if err := b.store.Authorize(req); err != nil {
		return nil, fmt.Errorf("the hub has no credential for the warehouse: %w", err)
	}
	return b.client.Do(req)
}

// A listing is a page from S3, from GCS's XML API, which is the same, or from Azure.
type listing struct {
	Keys    []string `xml:"Contents>Key"`
	Folders []string `xml:"CommonPrefixes>Prefix"`
	Next    string   `xml:"NextContinuationToken"`

	Blobs []struct {
		Name string
		Kind string `xml:"Properties>ResourceType"`
	} `xml:"Blobs>Blob"`
	BlobFolders []string `xml:"Blobs>BlobPrefix>Name"`
	NextMarker  string

	Code string // of an error
}

func (b *bucket) list(ctx context.Context, under string, deep bool) (paths []string, err error) {
	query, cursor := url.Values{"list-type": {"2"}}, "continuation-token"
	if b.prefix.Account() != "" {
		query, cursor = url.Values{"restype": {"container"}, "comp": {"list"}}, "marker"
	}
	query.Set("prefix", b.prefix.Path()+under)
	if !deep {
		query.Set("delimiter", "/")
	}
	for {
		page, err := b.page(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, blob := range page.Blobs {
			if blob.Kind != "directory" {
				page.Keys = append(page.Keys, blob.Name)
			}
		}
		for _, key := range slices.Concat(page.Keys, page.Folders, page.BlobFolders) {
			if path, inside := strings.CutPrefix(key, b.prefix.Path()); inside {
				paths = append(paths, path)
			}
		}
		if len(paths) > maxEntries {
			return nil, errTooMany
		} else if query.Set(cursor, cmp.Or(page.Next, page.NextMarker)); query.Get(cursor) == "" {
			return paths, nil
		}
	}
}

func (b *bucket) page(ctx context.Context, query url.Values) (page listing, err error) {
	resp, err := b.request(ctx, http.MethodGet, "", query, "")
	if err != nil {
		return page, err
	}
	defer resp.Body.Close()
	err = xml.NewDecoder(io.LimitReader(resp.Body, 32<<20)).Decode(&page)
	if resp.StatusCode != http.StatusOK {
		return page, fmt.Errorf("the hub cannot list %s: %s %s", b.prefix, resp.Status, page.Code)
	}
	return page, err
}
