package compute

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
	"github.com/sandhub/sandhub/hubserver/internal/queries"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// OriginOf says whose query one from a sandbox is: that of the cell which runs there.
func (s *Service) OriginOf(box *fleet.Sandbox) (queries.Origin, error) {
	use := box.Use()
	origin := queries.Origin{User: use.User, Notebook: use.Notebook}
	var k *session
	switch n := s.find(use.Notebook); {
	case use.Kind == store.JobKind:
		origin.Job = box.Owner
		return origin, nil
	case use.Shared:
		k = s.sharedSlot(box.Profile.Name).live()
	case use.Kind == store.KernelKind && n != nil:
		k = n.own.live()
	}
	if k == nil || k.box != box {
		return origin, apierr.New(http.StatusForbidden, "Only a notebook's kernel or a job can run a query.")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.cells) > 0 && !k.cells[0].isProbe() {
		running := k.cells[0]
		origin.User, origin.Notebook, origin.Cell = running.user, running.request.Username, cmp.Or(running.name, running.request.ID)
		origin.Show = func(record api.QueryRecord) { k.deliver(showQuery(running.request, record)) }
	}
	origin.User = cmp.Or(origin.User, box.Owner)
	return origin, nil
}

func showQuery(cell kernel.Header, record api.QueryRecord) *kernel.Message {
	outcome := fmt.Sprintf("%d rows", record.RowCount)
	switch {
	case record.Error != nil:
		outcome = "failed"
	case record.Truncated:
		outcome = "cut at " + outcome
	case record.RowCount == 1:
		outcome = "1 row"
	}
	var shown struct {
		Data struct {
			Text   string          `json:"text/plain"`
			Record api.QueryRecord `json:"application/vnd.sandhub.query+json"`
		} `json:"data"`
		Metadata struct{} `json:"metadata"`
	}
	shown.Data.Record = record
	shown.Data.Text = fmt.Sprintf("SQL, %.3f s, %s: %.200s", record.Duration, outcome, record.Statement)
	return kernel.New(kernel.IOPub, "display_data", cell, shown)
}
