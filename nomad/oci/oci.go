// Package oci forwards to the runtime wrapper, which serves the Docker runner too.
package oci

import "github.com/sandhub/sandhub/internal/node/wrapper"

// WrapRuntime stands in front of the OCI runtime at path.
func WrapRuntime(path string, args []string) error { return wrapper.WrapRuntime(path, args) }

// WrapShim stands in front of a containerd shim. It returns only if it fails.
func WrapShim(self string, args []string) error { return wrapper.WrapShim(self, args) }
