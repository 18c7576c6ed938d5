//go:build !linux

package btrfs

import "errors"

// UseSimpleQuotas needs Linux.
func UseSimpleQuotas(string) error { return errors.ErrUnsupported }

// MendQuotas has nothing to mend.
func MendQuotas(string) (lapsed bool, err error) { return false, nil }
