package provider

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

const requestTimeout = 2 * time.Minute

// A connection is the provider's configuration, unchecked until a call needs it.
type connection struct {
	endpoint, token string
	unknown         bool // until apply time
}

func (c connection) client() (*api.Client, error) {
	address, err := url.Parse(c.endpoint)
	switch {
	case c.unknown:
		return nil, errors.New("The provider's endpoint or token is known only after apply. Apply what it depends on first.")
	case c.endpoint == "":
		return nil, errors.New("The provider has no endpoint. Write the hub's URL as endpoint in the provider block, or set SANDHUB_ENDPOINT.")
	case err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https"):
		return nil, fmt.Errorf(`The provider's endpoint %q is not an HTTP URL. Write, for example, "https://lab.example.org".`, c.endpoint)
	case c.token == "":
		return nil, errors.New("The provider has no token. Write the hub's API token as token in the provider block, or set SANDHUB_API_TOKEN.")
	}
	return &api.Client{Endpoint: c.endpoint, Token: c.token, HTTPClient: &http.Client{Timeout: requestTimeout}}, nil
}
