//go:build withinner || e2e

package program

import "embed"

//go:embed all:arm64
var folder embed.FS

func init() { carried = folder }
