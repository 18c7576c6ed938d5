//go:build e2e

package bench

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// jupyterCell starts a kernel under a Jupyter API, and returns what runs one cell over its websocket.
func jupyterCell(b *testing.B, base string) func() {
	page := hubtest.NewBrowser(b, base).Do("POST", "/api/kernels", `{"name": "python3"}`, "Authorization", "token "+hubtest.Token).Expect(b, 201)
	conn, _, err := websocket.Dial(b.Context(), base+"/api/kernels/"+strings.Split(page.Body, `"`)[3]+"/channels",
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"token " + hubtest.Token}}})
	must(conn, err)
	b.Cleanup(func() { _ = conn.CloseNow() })
	return func() {
		id := rand.Text()
		must(0, conn.Write(b.Context(), websocket.MessageText, fmt.Appendf(nil, `{"channel": "shell", "parent_header": {}, "metadata": {},
			"header": {"msg_id": %q, "msg_type": "execute_request", "session": "s", "version": "5.3"}, "content": {"code": "1 + 1", "silent": false}}`, id)))
		for ends := 0; ends < 2; {
			_, data, err := conn.Read(b.Context())
			if text := string(must(data, err)); strings.Contains(text, id) && (strings.Contains(text, "execute_reply") || strings.Contains(text, `"idle"`)) {
				ends++
			}
		}
	}
}

func BenchmarkCell(b *testing.B) {
	hub, address := rig.Local(b, ""), rig.FreeAddress(b)
	rig.Start(b, []string{rig.WithPython, "HOME=" + b.TempDir(), "JUPYTER_TOKEN=" + hubtest.Token}, rig.Python+"/bin/jupyter-server",
		"--allow-root", "--ip", "127.0.0.1", "--port", rig.Port(address), "--ServerApp.jpserver_extensions", "jupyterlab=False").AwaitOutput("is running at")
	ways := []func(){
		jupyterCell(b, "http://"+address), jupyterCell(b, hub.URL+"/api/compute/gateway"), func() { rig.Cell(b, hub.API, "a", "1 + 1") },
	}
	times := make([][]time.Duration, len(ways))
	for range 300 {
		for i, way := range ways {
			times[i] = append(times[i], timed(way))
		}
	}
	compare(b, "gateway", median(times[1]), "jupyter", median(times[0]))
	// Jupyter's server often waits 40 ms for a TCP acknowledgement, which the best round leaves out.
	b.ReportMetric(float64(slices.Min(times[1]))/float64(slices.Min(times[0])), "best-ratio")
	b.ReportMetric(median(times[2]), "execute-ms")
	b.ReportMetric(median(times[2])/median(times[0]), "execute-ratio")
}

func BenchmarkWarmKernel(b *testing.B) {
	hub := rig.OnNomad(b, fmt.Sprintf(`
		default_image = %q
		profile "cold" { cpu_reserve = "10m" }
		profile "warm" {
		  cpu_reserve    = "10m"
		  warm_pool_size = 1
		}`, rig.PythonImage(b)))
	times := map[string][]time.Duration{}
	for range 7 {
		hub.AwaitPool(1)
		for _, name := range []string{"cold", "warm"} {
			must(hub.API.PutNotebook(b.Context(), name, api.NotebookSpec{Profile: &name}))
			times[name] = append(times[name], timed(func() { rig.Cell(b, hub.API, name, "1 + 1") }))
		}
		hub.StopSandboxes()
	}
	compare(b, "warm", median(times["warm"]), "cold", median(times["cold"]))
}
