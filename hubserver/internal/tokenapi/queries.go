package tokenapi

import (
	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/queries"
)

func (a *API) addQueryRoutes() {
	streamRoute[api.Query, api.QueryResult](a, "POST /api/compute/query", "Run a query", "application/json", func(c call, q api.Query) error {
		if q.Notebook != "" {
			if _, err := a.Compute.Notebook(c.by, q.Notebook); err != nil {
				return err
			}
		}
		return a.Queries.Serve(c.w, c.Request, q, queries.Origin{User: c.by.Name, Notebook: q.Notebook, Cell: q.Cell})
	})
	plainRoute(a, "GET /api/compute/queries", "List queries", func(c call, _ none) (list api.List[api.QueryRecord], err error) {
		user := c.by.Name
		if c.by.Root {
			user = ""
		}
		list.Items, err = a.Store.QueriesOf(user)
		return list, err
	})
	plainRoute(a, "GET /api/compute/notebooks/{id}/queries", "List notebook queries", func(c call, _ none) (list api.List[api.QueryRecord], err error) {
		n, err := a.Compute.Notebook(c.by, c.PathValue("id"))
		if err == nil {
			list.Items, err = a.Store.QueriesIn(n.ID, c.URL.Query().Get("cell"))
		}
		return list, err
	}, queryParameter("cell", "Only those of one cell."))
}
