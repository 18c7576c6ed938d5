//go:build !linux

package probe

const mapPopulate = 0
