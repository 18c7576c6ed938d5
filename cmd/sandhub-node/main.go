// Command sandhub-node is the part of sandhub that runs as root: the node agent, the runtime
// wrapper and the doctor's probe. It is small, since each container's start loads it several times.
package main

import (
	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/cmd/internal/nodecmd"
	"github.com/sandhub/sandhub/cmd/internal/program"
)

var version = "dev" // set by the linker

func main() {
	nodecmd.RunIfShim()
	root := &cobra.Command{
		Use:               "sandhub-node",
		Short:             "sandhub's node agent and runtime wrapper",
		Version:           version,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(nodecmd.Agent(), nodecmd.Wrapper(), nodecmd.Probe())
	program.Run(root)
}
