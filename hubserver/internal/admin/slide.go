package admin

import (
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/skip2/go-qrcode"

	"github.com/sandhub/sandhub/hubserver/internal/audit"
)

type slideView struct {
	Workshop, URL, Key string
	Code               template.URL
}

// slide is for the projector. The code carries the key in a fragment, which the
// login page reads and no server sees.
func (s *Site) slide(w http.ResponseWriter, r *http.Request, _ audit.Actor) {
	workshop, err := s.Catalog.Workshop(r.PathValue("name"))
	if err != nil {
		s.failed(w, err)
		return
	}
	join := s.JoinURL(r)
	const pixelsPerModule = -8
	image, err := qrcode.Encode(join+"/hub/login#"+url.Values{"key": {*workshop.Key}}.Encode(), qrcode.Medium, pixelsPerModule)
	if err != nil {
		s.failed(w, err)
		return
	}
	s.Pages.Render(w, http.StatusOK, "admin-slide", slideView{
		Workshop: workshop.Name, URL: strings.TrimPrefix(join, "https://"), Key: *workshop.Key,
		Code: template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(image)),
	})
}
