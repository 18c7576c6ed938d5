//go:build !linux

package wrapper

import "errors"

func mountSmallOverlay(_, _, _ string) error { return errors.ErrUnsupported }
