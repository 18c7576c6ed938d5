//go:build !linux

package containerspec

// seccompProfile is no profile, which Docker refuses. The agent runs on Linux only.
func seccompProfile(bool) string { return "" }
