package warehouse

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/internal/definition/prefix"
	"github.com/sandhub/sandhub/internal/query"
)

// A relay serves a query the files of its tables, on loopback, while it runs.
// So an engine holds no credential, and nothing that SQL says reaches the store:
// a file goes by its number.
type relay struct {
	bucket
	listener net.Listener
	server   http.Server
	grants   sync.Map // a query's paths, by its secret
}

// InStore returns the warehouse under a prefix.
func InStore(store cloud.Store, under prefix.Prefix) (Warehouse, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute}
	r := &relay{listener: listener, bucket: bucket{store: store, prefix: under, client: http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}}
	r.server.Handler, r.server.ReadHeaderTimeout = r, 10*time.Second
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

func (r *relay) Prepare(settings *query.Settings) {
	settings.Port = r.listener.Addr().(*net.TCPAddr).AddrPort().Port()
}

func (r *relay) Close() {
	_ = r.server.Close()
	r.client.CloseIdleConnections()
}

// unsafeInURL leaves alone what is already escaped, as partitions' values are, since DuckDB decodes those once.
var unsafeInURL = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w/=.-]`)

func (r *relay) expose(tables []query.Table) (string, func()) {
	secret := rand.Text()
	root := "http://" + r.listener.Addr().String() + "/" + secret + "/"
	var paths []string
	for _, table := range tables {
		for i, file := range table.Files {
			// The path still follows the number, for its partitions and its ending.
			table.Files[i] = root + strconv.Itoa(len(paths)) + "/" + unsafeInURL.ReplaceAllStringFunc(file, func(part string) string {
				if len(part) == 3 && part[0] == '%' {
					return part
				}
				return "%" + strings.ReplaceAll(fmt.Sprintf("% X", part), " ", "%")
			})
			paths = append(paths, file)
		}
	}
	r.grants.Store(secret, paths)
	return root, func() { r.grants.Delete(secret) }
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	parts := append(strings.SplitN(req.URL.Path, "/", 4), "", "")
	granted, _ := r.grants.Load(parts[1])
	paths, _ := granted.([]string)
	number, err := strconv.Atoi(parts[2])
	if err != nil || number < 0 || number >= len(paths) || (req.Method != http.MethodGet && req.Method != http.MethodHead) {
		http.NotFound(w, req)
		return
	}
	resp, err := r.request(req.Context(), req.Method, r.prefix.Path()+paths[number], nil, req.Header.Get("Range"))
	if err != nil {
		http.Error(w, "The store does not answer.", http.StatusBadGateway)
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		w.WriteHeader(resp.StatusCode) // its body may name the hub's key
		return
	}
	for _, name := range []string{"Content-Length", "Content-Range", "Accept-Ranges", "Last-Modified", "Etag"} {
		w.Header()[name] = resp.Header[name]
	}
	w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(w, resp.Body)
}
