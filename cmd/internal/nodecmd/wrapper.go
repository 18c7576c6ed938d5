package nodecmd

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/internal/node/wrapper"
)

// Wrapper is the command that Docker runs in place of a runtime.
func Wrapper() *cobra.Command {
	cmd := &cobra.Command{
		Use:                "wrapper RUNTIME [ARG...]",
		Short:              "Stand in front of an OCI runtime (Docker runs this)",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return wrapper.WrapRuntime(args[0], args[1:])
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:   wrapper.ThrottleCommand + " BYTES_PER_SECOND DISK...",
		Short: "Cap a container's disk bandwidth (the runtime runs this, as a hook)",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			rate, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return err
			}
			return wrapper.Throttle(cmd.InOrStdin(), rate, args[1:])
		},
	})
	return cmd
}

// RunIfShim takes over the process if containerd started it, through a link
// that is named like a shim. containerd has no way to pass a subcommand.
func RunIfShim() {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "containerd-shim-") {
		fmt.Fprintln(os.Stderr, "sandhub:", wrapper.WrapShim(os.Args[0], os.Args[1:]))
		os.Exit(1)
	}
}
