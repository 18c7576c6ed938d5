package api

import "time"

// TokenSpec is whom a token stands for.
type TokenSpec struct {
	User   string   `json:"user"`
	Groups []string `json:"groups" doc:"Checked against profiles' allowedGroups."`
}

// Token lets a user call the routes under /api/compute.
type Token struct {
	ID string `json:"id"`
	TokenSpec
	CreatedAt time.Time `json:"createdAt"`
	Secret    string    `json:"token,omitempty" doc:"Shown once, when it is made. The hub keeps only its hash."`
}
