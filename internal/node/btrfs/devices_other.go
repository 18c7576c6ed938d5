//go:build !linux

package btrfs

// Devices finds none.
func Devices(string) []string { return nil }
