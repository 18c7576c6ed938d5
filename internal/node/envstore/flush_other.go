//go:build !linux

package envstore

import "syscall"

func flush(string) error { return syscall.Sync() }
