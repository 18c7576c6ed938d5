//go:build !linux

package oci

import "errors"

func bindReadOnly(_, _ string) error { return errors.ErrUnsupported }
