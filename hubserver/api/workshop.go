package api

import (
	"time"

	"github.com/sandhub/sandhub/internal/definition/wire"
)

// WorkshopSpec is a workshop as it was written.
type WorkshopSpec = wire.WorkshopSpec

// Workshop is a named WorkshopSpec, as the hub holds it.
type Workshop = wire.Workshop

// SeatFilter picks seats of a workshop. All that it sets must hold.
type SeatFilter struct {
	After  *time.Time `json:"after,omitempty" doc:"Those that came at this time or later."`
	Unused bool       `json:"unused,omitempty" doc:"Those whose sandbox has had one request at most, and that have none open."`
	DryRun bool       `json:"dryRun,omitempty" doc:"Only name them."`
}
