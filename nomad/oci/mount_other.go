//go:build !linux

package oci

import "errors"

func mountSmallOverlay(_, _, _ string) error { return errors.ErrUnsupported }
