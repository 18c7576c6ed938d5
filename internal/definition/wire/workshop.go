package wire

import "time"

// WorkshopSpec is a workshop as it was written.
type WorkshopSpec struct {
	Key      *string    `json:"key" doc:"What participants type; case and outer spaces do not matter. If null, the workshop keeps its key, or gets a random one."`
	Profiles []string   `json:"profiles" doc:"The names of the profiles on offer. Default: the hub's default_profile."`
	Seats    *int64     `json:"seats" doc:"The most sandboxes at once; others wait in line. Default: no limit."`
	OpensAt  *time.Time `json:"opensAt"`
	ClosesAt *time.Time `json:"closesAt"`
}

// Workshop is a named WorkshopSpec, as the hub holds it.
type Workshop struct {
	Name string `json:"name"`
	WorkshopSpec
	JoinURL  string `json:"joinUrl" doc:"Where participants type the key."`
	ReadOnly bool   `json:"readOnly,omitempty" doc:"The hub's config file defines it."`
	Locked   bool   `json:"locked,omitempty" doc:"It takes no new seats. A PUT of the workshop does not change this."`
}
