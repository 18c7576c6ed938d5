package kernel

import _ "embed"

//go:embed launcher.py
var launcher string

// Command starts a kernel in any image that has Python and ipykernel. It reads
// SANDHUB_KERNEL_HOST and SANDHUB_KERNEL_KEY.
func Command() []string { return []string{"python3", "-c", launcher} }

// ScriptCommand runs a file of Python as a kernel would run a cell.
func ScriptCommand(file string) []string { return append(Command(), file) }
