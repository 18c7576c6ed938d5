// Package cloud reads an object store as the hub, and narrows the hub's identity
// there to a credential for one sandbox. Making a Store makes no call.
package cloud

import (
	"context"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/internal/config"
)

// Life is how long a credential lasts, wherever that can be chosen.
const Life = 15 * time.Minute

// A Store is the bucket that holds the warehouse.
type Store interface {
	// BucketURL has no final slash.
	BucketURL() string

	// Authorize makes a request for that bucket the hub's.
	Authorize(*http.Request) error

	// Vend returns a credential that can only read the warehouse, or an error.
	Vend(ctx context.Context, user string) (*Credential, error)

	// Variables lead programs to a credential's files. Each is given that
	// folder, with the file's name appended.
	Variables() map[string]string

	// Address is the URL that a sandbox has to reach.
	Address() string
}

// A Credential is files for a sandbox.
type Credential struct {
	Files   map[string][]byte // GatewayMark in them is replaced there
	Expires time.Time

	// AccessToken is set if programs fetch it from the gateway.
	AccessToken string
}

// What a Credential's files may refer to.
const (
	GatewayMark  = "@SANDHUB_GATEWAY@"
	SecretMark   = "@SANDHUB_SECRET_FILE@"
	DuckDBSecret = "sandhub.duckdb_secret" // the file that goes to DuckDB's own folder
	TokenPath    = "/hub/api/storage-token"
)

// New returns the store of a warehouse that is in one.
func New(cfg *config.Data) Store {
	switch cfg.WarehousePrefix.Scheme() {
	case "s3":
		return newS3(cfg)
	case "gs":
		return newGCS(cfg)
	}
	return newAzure(cfg)
}
