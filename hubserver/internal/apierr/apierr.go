// Package apierr makes the errors with which the hub refuses a request.
package apierr

import (
	"fmt"

	"github.com/sandhub/sandhub/hubserver/api"
)

// New returns an *api.Error, whose status and text reach the caller as they are.
func New(status int, format string, args ...any) error {
	return &api.Error{Status: status, Detail: fmt.Sprintf(format, args...)}
}
