package warehouse

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/internal/definition/prefix"
	"github.com/sandhub/sandhub/internal/query"
)

type storeAt struct {
	cloud.Store
	url string
}

func (s storeAt) BucketURL() string { return s.url + "/acme" }

func (storeAt) Authorize(r *http.Request) error {
	r.Header.Set("Authorization", "the hub")
	return nil
}

// The pages are those of GCS's XML API and of Azure's List Blobs. S3's come from MinIO, in e2e.
func TestAStoresTablesAreListedAndRelayed(t *testing.T) {
	for root, pages := range map[string]map[string]string{
		"gs://acme/w": {
			"delimiter=%2F&list-type=2&prefix=w%2F":            `<ListBucketResult><CommonPrefixes><Prefix>w/t/</Prefix></CommonPrefixes></ListBucketResult>`,
			"list-type=2&prefix=w%2Ft%2F":                      `<ListBucketResult><Contents><Key>w/t/_SUCCESS</Key></Contents><NextContinuationToken>2</NextContinuationToken></ListBucketResult>`,
			"continuation-token=2&list-type=2&prefix=w%2Ft%2F": `<ListBucketResult><Contents><Key>w/t/a b?.csv</Key></Contents></ListBucketResult>`,
		},
		"abfss://acme@x1.dfs.core.windows.net/w": {
			"comp=list&delimiter=%2F&prefix=w%2F&restype=container": `<EnumerationResults><Blobs><BlobPrefix><Name>w/t/</Name></BlobPrefix></Blobs><NextMarker/></EnumerationResults>`,
			"comp=list&prefix=w%2Ft%2F&restype=container": `<EnumerationResults><Blobs><Blob><Name>w/t/x.parquet</Name>
				<Properties><ResourceType>directory</ResourceType></Properties></Blob></Blobs><NextMarker>2</NextMarker></EnumerationResults>`,
			"comp=list&marker=2&prefix=w%2Ft%2F&restype=container": `<EnumerationResults><Blobs><Blob><Name>w/t/a b?.csv</Name></Blob></Blobs></EnumerationResults>`,
		},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/acme" {
				_, _ = io.WriteString(w, pages[r.URL.RawQuery])
			} else {
				_, _ = fmt.Fprint(w, r.Method, " ", r.RequestURI, " ", r.Header.Get("Authorization"))
			}
		}))
		defer server.Close()
		under, _ := prefix.Parse(root)
		w, _ := InStore(storeAt{url: server.URL}, under)
		defer w.Close()
		req := query.Request{SQL: "FROM T"}
		done, err := Open(t.Context(), w, &req)
		if err != nil || len(req.Tables) != 1 || len(req.Tables[0].Files) != 1 || !req.Tables[0].CSV {
			t.Fatalf("%s: got %+v, %v", root, req, err)
		}
		fetch := func(method, url string) string {
			r, _ := http.NewRequest(method, url, nil)
			resp, err := http.DefaultClient.Do(r)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			body, _ := io.ReadAll(resp.Body)
			return strings.TrimSpace(string(body))
		}
		const theFile, nothing = "GET /acme/w/t/a%20b%3F.csv the hub", "404 page not found"
		file := req.Tables[0].Files[0]
		got := []string{fetch("GET", file), fetch("GET", req.Root+"0/../../private?x=1"), fetch("GET", req.Root+"1/x"), fetch("PUT", file)}
		done()
		if got = append(got, fetch("GET", file)); fmt.Sprint(got) != fmt.Sprint([]string{theFile, theFile, nothing, nothing, nothing}) {
			t.Errorf("%s: got %q", root, got)
		}
	}
}

func TestAWarehouseCannotHoldTheHubsData(t *testing.T) {
	dir := t.TempDir()
	if _, err := OnDisk(dir+"/..", dir); !strings.Contains(fmt.Sprint(err), "holds data_dir") {
		t.Errorf("got %v", err)
	}
}
