package provider

import (
	"context"
	"reflect"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

type workshopState struct {
	Name     string   `tfsdk:"name"`
	Key      *string  `tfsdk:"key"`
	Profiles []string `tfsdk:"profiles"`
	Seats    *int64   `tfsdk:"seats"`
	OpensAt  *string  `tfsdk:"opens_at"`
	ClosesAt *string  `tfsdk:"closes_at"`
	JoinURL  string   `tfsdk:"join_url"`
}

func newWorkshopState(w api.Workshop) workshopState {
	return workshopState{
		Name:     w.Name,
		Key:      w.Key,
		Profiles: append([]string{}, w.Profiles...),
		Seats:    w.Seats,
		OpensAt:  formatTime(w.OpensAt),
		ClosesAt: formatTime(w.ClosesAt),
		JoinURL:  w.JoinURL,
	}
}

func workshopObject(ctx context.Context, w api.Workshop, diags *diag.Diagnostics) tftypes.Value {
	converted := tfsdk.State{Schema: workshopSchema}
	diags.Append(converted.Set(ctx, newWorkshopState(w))...)
	return converted.Raw
}

func formatTime(moment *time.Time) *string {
	if moment == nil {
		return nil
	}
	return new(moment.UTC().Format(time.RFC3339Nano))
}

func parseWorkshop(object tftypes.Value) (api.Workshop, error) {
	name, in := inputOf(object, "join_url")
	spec, err := workshop.Parse(name, in)
	return api.Workshop{Name: name, WorkshopSpec: spec, JoinURL: stringAt(object, "join_url")}, err
}

var sameWorkshop equivalence = func(a, b tftypes.Value) bool {
	first, errFirst := canonicalWorkshop(a)
	second, errSecond := canonicalWorkshop(b)
	return errFirst == nil && errSecond == nil && reflect.DeepEqual(first, second)
}

func canonicalWorkshop(object tftypes.Value) (workshopState, error) {
	w, err := parseWorkshop(object)
	if w.Key != nil {
		w.Key = new(workshop.FoldKey(*w.Key))
	}
	return newWorkshopState(w), err
}
