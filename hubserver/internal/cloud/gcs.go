package cloud

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/google/downscope"

	"github.com/sandhub/sandhub/internal/config"
)

type gcs struct {
	*config.Data

	mu     sync.Mutex
	reader oauth2.TokenSource
}

func newGCS(cfg *config.Data) *gcs { return &gcs{Data: cfg} }

func (g *gcs) Address() string { return cmp.Or(g.WarehouseEndpoint, "https://storage.googleapis.com") }

func (g *gcs) BucketURL() string { return g.Address() + "/" + g.WarehousePrefix.Bucket() }

func (g *gcs) Authorize(req *http.Request) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reader == nil {
		if g.reader, err = google.DefaultTokenSource(withTimeouts(context.WithoutCancel(req.Context())), "https://www.googleapis.com/auth/devstorage.read_only"); err != nil {
			return err
		}
	}
	token, err := g.reader.Token()
	if err == nil {
		token.SetAuthHeader(req)
	}
	return err
}

// withTimeouts is needed since token sources do not pass a context on to their requests.
func withTimeouts(ctx context.Context) context.Context {
	client := *oauth2.NewClient(ctx, nil)
	client.Timeout = 20 * time.Second
	return context.WithValue(ctx, oauth2.HTTPClient, &client)
}

// externalAccount makes Google's libraries trade the sandbox's secret for the current token.
const externalAccount = `{
  "type": "external_account",
  "audience": "sandhub",
  "subject_token_type": "urn:ietf:params:oauth:token-type:access_token",
  "token_url": "` + GatewayMark + TokenPath + `",
  "credential_source": {"file": "` + SecretMark + `"}
}
`

// Vend begins with a token source of its own, so that the token is as new as it can
// be: the narrower one ends with it, and cannot be made to end sooner.
func (g *gcs) Vend(ctx context.Context, _ string) (*Credential, error) {
	resource, condition, err := g.WarehousePrefix.GCSBoundary()
	if err != nil {
		return nil, err
	}
	ctx = withTimeouts(ctx)
	fresh, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return nil, err
	}
	narrowed, err := downscope.NewTokenSource(ctx, downscope.DownscopingConfig{RootSource: fresh, Rules: []downscope.AccessBoundaryRule{{
		AvailableResource: resource, AvailablePermissions: []string{"inRole:roles/storage.objectViewer"},
		Condition: &downscope.AvailabilityCondition{Expression: condition},
	}}})
	if err != nil {
		return nil, err
	}
	token, err := narrowed.Token()
	if err != nil {
		return nil, err
	} else if token.AccessToken == "" || token.Expiry.IsZero() {
		return nil, errors.New("Google's token service gave no token, or one with no end")
	}
	return &Credential{Expires: token.Expiry, AccessToken: token.AccessToken, Files: map[string][]byte{
		"google.json": []byte(externalAccount),
		DuckDBSecret:  duckDBSecret("gcs", g.WarehousePrefix.String()+"/", map[string]string{"bearer_token": token.AccessToken}),
	}}, nil
}

func (*gcs) Variables() map[string]string {
	return map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": "google.json"}
}
