// Command sandhub is the hub, the node agent and the runtime wrapper.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/internal/config"
)

var version = "dev" // set by the linker

func main() {
	runAsShim()
	root := &cobra.Command{
		Use:           "sandhub",
		Short:         "An isolated, disposable sandbox in the browser for everyone in the room",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(devCommand(), serveCommand(), nodeCommand(), doctorCommand(), hostCommand(), convertCommand(), backupCommand(), restoreCommand(), probeCommand(), wrapperCommand())
	root.AddCommand(lsCommand(), logsCommand(), execCommand(), stopCommand(), nodesCommand())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal kills
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "sandhub:", err)
		os.Exit(1)
	}
}

func newLogger(cfg *config.Config) *slog.Logger {
	opts := &slog.HandlerOptions{Level: cfg.LogLevel}
	if cfg.LogJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, opts))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, opts))
}
