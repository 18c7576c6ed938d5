package tokenapi

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
)

func (a *API) addNotebookRoutes() {
	const one = " /api/compute/notebooks/{id}"
	plainRoute(a, "GET /api/compute/profiles", "Get the menu", func(c call, _ none) (api.Menu, error) {
		return a.Compute.Menu(c.by), nil
	})
	plainRoute(a, "GET /api/compute/notebooks", "List notebooks", func(c call, _ none) (api.List[api.Notebook], error) {
		list := api.List[api.Notebook]{Items: []api.Notebook{}}
		for _, n := range a.Compute.Notebooks(c.by) {
			list.Items = append(list.Items, n.Describe())
		}
		return list, nil
	})
	plainRoute(a, "PUT"+one, "Put a notebook", func(c call, spec api.NotebookSpec) (api.Notebook, error) {
		n, err := a.Compute.Put(c.by, c.PathValue("id"), spec)
		if err != nil {
			return api.Notebook{}, err
		}
		return n.Describe(), nil
	})
	plainRoute(a, "DELETE"+one, "Delete a notebook", func(c call, _ none) (none, error) {
		n, err := a.Compute.Notebook(c.by, c.PathValue("id"))
		if err == nil {
			err = n.Delete(c.by)
		}
		return none{}, err
	})
	action := func(pattern, summary string, act func(call, *compute.Notebook) error) {
		plainRoute(a, pattern, summary, func(c call, _ none) (api.Notebook, error) {
			n, err := a.Compute.Notebook(c.by, c.PathValue("id"))
			if err != nil {
				return api.Notebook{}, err
			} else if err := act(c, n); err != nil {
				return api.Notebook{}, err
			}
			return n.Describe(), nil
		})
	}
	action("GET"+one, "Get a notebook", func(call, *compute.Notebook) error { return nil })
	action("POST"+one+"/interrupt", "Interrupt a kernel", func(_ call, n *compute.Notebook) error { return n.Interrupt() })
	action("POST"+one+"/restart", "Restart a kernel", func(c call, n *compute.Notebook) error { return n.Restart(c.Context(), c.by) })
	action("POST"+one+"/stop", "Stop a kernel", func(c call, n *compute.Notebook) error {
		n.Stop(c.by)
		n.AwaitSave(c.Context())
		return nil
	})
	streamRoute[api.Cell, api.Output](a, "POST"+one+"/execute", "Execute a cell", linesOfJSON, a.execute)
}

const linesOfJSON = "application/x-ndjson"

func (a *API) execute(c call, cell api.Cell) error {
	n, err := a.Compute.Use(c.by, c.PathValue("id"))
	if err != nil {
		return err
	}
	stream, lines, begun := http.NewResponseController(c.w), json.NewEncoder(c.w), false
	lines.SetEscapeHTML(false)
	defer func() { _ = stream.SetWriteDeadline(time.Time{}) }()
	err = n.Execute(c.Context(), c.by, cell, func(output api.Output) error {
		c.w.Header().Set("Content-Type", linesOfJSON)
		begun = true
		_ = stream.SetWriteDeadline(time.Now().Add(compute.WritePatience))
		if err := lines.Encode(output); err != nil || output.Type == "done" {
			return err
		}
		return stream.Flush()
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	return err
}
