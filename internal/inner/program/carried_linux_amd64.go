//go:build withinner || e2e

package program

import "embed"

//go:embed all:amd64
var folder embed.FS

func init() { carried = folder }
