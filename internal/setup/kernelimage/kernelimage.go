// Package kernelimage holds the recipe of the image that kernels and jobs use by default.
package kernelimage

import _ "embed"

// Name is what host set-up calls the image that it builds.
const Name = "localhost/sandhub-kernel"

// Dockerfile needs no context.
//
//go:embed Dockerfile
var Dockerfile string
