// Command sandhub is the hub and the operator's commands, and all that sandhub-node is.
package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/cmd/internal/nodecmd"
	"github.com/sandhub/sandhub/cmd/internal/program"
	"github.com/sandhub/sandhub/internal/config"
)

var version = "dev" // set by the linker

func main() {
	nodecmd.RunIfShim()
	root := &cobra.Command{
		Use:     "sandhub",
		Short:   "An isolated, disposable sandbox in the browser for everyone in the room",
		Version: version,
	}
	node := nodecmd.Agent()
	node.AddCommand(certCommand())
	root.AddCommand(node, nodecmd.Wrapper(), nodecmd.Probe())
	root.AddCommand(devCommand(), serveCommand(), doctorCommand(), hostCommand(), convertCommand(), backupCommand(), restoreCommand())
	root.AddCommand(lsCommand(), logsCommand(), execCommand(), cpCommand(), stopCommand(), nodesCommand())
	program.Run(root)
}

func newLogger(cfg *config.Config) *slog.Logger {
	opts := &slog.HandlerOptions{Level: cfg.LogLevel}
	if cfg.LogJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, opts))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, opts))
}
