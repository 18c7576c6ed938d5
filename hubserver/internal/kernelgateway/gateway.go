// Package kernelgateway is the API that `jupyter lab --gateway-url` calls, with
// profiles as kernel specs.
package kernelgateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
	"github.com/sandhub/sandhub/hubserver/internal/packages"
)

// Prefix is the gateway's URL under the hub's.
const Prefix = "/api/compute/gateway"

// startPatience is less than the 40 seconds that Jupyter waits for an answer.
// A slower start goes on, and the kernel's websocket waits for it.
const startPatience = 25 * time.Second

type gateway struct{ *compute.Service }

// Handler takes requests that have a [compute.Caller].
func Handler(service *compute.Service) http.Handler {
	g, mux := gateway{service}, http.NewServeMux()
	add := func(pattern string, handle func(http.ResponseWriter, *http.Request, compute.Caller) error) {
		mux.HandleFunc(strings.Replace(pattern, "/", Prefix+"/", 1), func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r, compute.CallerOf(r.Context())); err != nil {
				writeError(w, err)
			}
		})
	}
	withKernel := func(pattern string, handle func(http.ResponseWriter, *http.Request, compute.Caller, *compute.Notebook) error) {
		add(pattern, func(w http.ResponseWriter, r *http.Request, by compute.Caller) error {
			n, err := g.WithKernelID(by, r.PathValue("id"))
			if err != nil {
				return err
			}
			return handle(w, r, by, n)
		})
	}
	add("GET /api/kernelspecs", g.specs)
	add("GET /api/kernelspecs/{name}", g.specs)
	add("GET /api/kernels", g.list)
	add("POST /api/kernels", g.start)
	withKernel("GET /api/kernels/{id}", func(w http.ResponseWriter, _ *http.Request, _ compute.Caller, n *compute.Notebook) error {
		return answer(w, http.StatusOK, n.KernelModel())
	})
	withKernel("DELETE /api/kernels/{id}", func(w http.ResponseWriter, _ *http.Request, by compute.Caller, n *compute.Notebook) error {
		n.Stop(by)
		return answerNoContent(w, n.CloseKernel())
	})
	withKernel("POST /api/kernels/{id}/interrupt", func(w http.ResponseWriter, _ *http.Request, _ compute.Caller, n *compute.Notebook) error {
		return answerNoContent(w, n.Interrupt())
	})
	withKernel("POST /api/kernels/{id}/restart", func(w http.ResponseWriter, r *http.Request, by compute.Caller, n *compute.Notebook) error {
		if err := startAndWaitBriefly(r, func(ctx context.Context) error { return n.Restart(ctx, by) }); err != nil {
			return err
		}
		return answer(w, http.StatusOK, n.KernelModel())
	})
	withKernel("GET /api/kernels/{id}/channels", channels)
	return mux
}

func answer[T any](w http.ResponseWriter, status int, body T) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	return nil
}

func answerNoContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		status = refusal.Status
	}
	_ = answer(w, status, map[string]string{"reason": err.Error(), "message": err.Error()})
}

func startAndWaitBriefly(r *http.Request, start func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(r.Context(), startPatience)
	defer cancel()
	if err := start(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

type kernelSpec struct {
	Name string `json:"name"`
	Spec struct {
		Argv          []string `json:"argv"`
		DisplayName   string   `json:"display_name"`
		Language      string   `json:"language"`
		InterruptMode string   `json:"interrupt_mode"`
		Metadata      struct {
			Profile api.MenuProfile `json:"sandhub"`
		} `json:"metadata"`
	} `json:"spec"`
	Resources struct{} `json:"resources"`
}

func specOf(p api.MenuProfile) (k kernelSpec) {
	var facts []string
	if p.CPU != nil {
		facts = append(facts, *p.CPU+" CPU")
	}
	if p.Memory != nil {
		facts = append(facts, *p.Memory)
	}
	if p.GPU != nil && *p.GPU > 0 {
		facts = append(facts, "GPU")
	}
	if p.Shared {
		facts = append(facts, "shared: not private")
	}
	k.Name, k.Spec.Argv, k.Spec.Language, k.Spec.InterruptMode, k.Spec.Metadata.Profile = p.Name, []string{}, "python", "message", p
	k.Spec.DisplayName = strings.TrimSuffix(fmt.Sprintf("%s (%s)", p.Name, strings.Join(facts, ", ")), " ()")
	return k
}

func (g gateway) specs(w http.ResponseWriter, r *http.Request, by compute.Caller) error {
	menu := g.Menu(by)
	all := struct {
		Default string                `json:"default"`
		Specs   map[string]kernelSpec `json:"kernelspecs"`
	}{menu.Default, map[string]kernelSpec{}}
	for _, p := range menu.Profiles {
		all.Specs[p.Name] = specOf(p)
	}
	name := r.PathValue("name")
	if one, ok := all.Specs[name]; ok {
		return answer(w, http.StatusOK, one)
	} else if name != "" {
		return apierr.New(http.StatusNotFound, "There is no profile %.63q that you may use.", name)
	}
	return answer(w, http.StatusOK, all)
}

func (g gateway) list(w http.ResponseWriter, _ *http.Request, by compute.Caller) error {
	models := []compute.KernelModel{}
	for _, n := range g.OpenKernels(by) {
		models = append(models, n.KernelModel())
	}
	return answer(w, http.StatusOK, models)
}

func (g gateway) start(w http.ResponseWriter, r *http.Request, by compute.Caller) error {
	var req struct {
		Name string            `json:"name"`
		Env  map[string]string `json:"env"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 64<<10)).Decode(&req); err != nil && r.ContentLength != 0 {
		return &api.Error{Status: http.StatusBadRequest, Detail: "The body is not JSON of at most 64 KiB, with a name and an env: " + err.Error()}
	}
	if _, err := g.Catalog.Profile(req.Name); err != nil && req.Name == "python3" {
		req.Name = "" // what a notebook from elsewhere asks for
	}
	var wanted *[]string
	if line, given := req.Env["KERNEL_PACKAGES"]; given {
		wanted = new(packages.Split(line))
	}
	n, err := g.OpenKernel(by, strings.TrimSpace(cmp.Or(req.Env["KERNEL_NOTEBOOK"], req.Env["KERNEL_NOTEBOOK_ID"])), req.Name, wanted)
	if err != nil {
		return err
	}
	if err := startAndWaitBriefly(r, n.Start); err != nil {
		return cmp.Or(n.CloseKernel(), err)
	}
	return answer(w, http.StatusCreated, n.KernelModel())
}
