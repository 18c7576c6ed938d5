package api

import "time"

// An AuditEntry is one change that an admin or the API made.
type AuditEntry struct {
	Sequence int64     `json:"sequence"`
	At       time.Time `json:"at"`
	Actor    string    `json:"actor" doc:"\"api\", \"admin\" and a name, or the name of a token's user."`
	Address  string    `json:"address" doc:"Where the request came from."`
	Action   string    `json:"action"`
	Target   string    `json:"target"`
	Detail   string    `json:"detail,omitempty"`
}
