package nomad

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func TestAWaitingSandboxKeepsItsDerivedImageWanted(t *testing.T) {
	var asked atomic.Int32
	r := fakeAgents(t, map[string]http.HandlerFunc{"a": func(w http.ResponseWriter, r *http.Request) {
		var req nodeapi.ImageRequest
		if _ = json.NewDecoder(r.Body).Decode(&req); req != (nodeapi.ImageRequest{Name: "sha256:1", WorkDir: "/work", Writable: true}) {
			t.Errorf("the hub asks for %+v", req)
		}
		asked.Add(1)
		having("derived")(w, r)
	}})
	spec := sandbox.Spec{Image: "lab", WorkDir: "/work", Limits: someLimits}
	spec.Limits.DiskBytes = mebibyte
	for id, phase := range map[string]sandbox.Phase{"waits": sandbox.Blocked, "runs": sandbox.Running} {
		r.sandboxes[id] = &record{id: id, imageID: "sha256:1", submitted: &submission{spec: spec}, status: sandbox.Status{Phase: phase}}
	}
	for want := range int32(2) {
		r.renewDerived(t.Context())
		r.renewDerived(t.Context())
		if asked.Load() != want+1 {
			t.Fatalf("in %d intervals it asked %d times", want+1, asked.Load())
		}
		r.sandboxes["waits"].renewed = r.sandboxes["waits"].renewed.Add(-renewInterval)
	}
}
