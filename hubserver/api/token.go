package api

import (
	"time"

	"github.com/sandhub/sandhub/internal/definition/wire"
)

// TokenSpec is whom a token stands for.
type TokenSpec = wire.TokenSpec

// Token lets a user call the routes under /api/compute.
type Token struct {
	ID string `json:"id"`
	TokenSpec
	CreatedAt time.Time `json:"createdAt"`
	Secret    string    `json:"token,omitempty" doc:"Shown once, when it is made. The hub keeps only its hash."`
}
