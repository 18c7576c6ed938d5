package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/nomad/oci"
)

func wrapperCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "wrapper RUNTIME [ARG...]",
		Short:              "Stand in front of an OCI runtime (Docker runs this)",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return oci.WrapRuntime(args[0], args[1:])
		},
	}
}

// runAsShim takes over the process if containerd started it, through a link
// that is named like a shim. containerd has no way to pass a subcommand.
func runAsShim() {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "containerd-shim-") {
		fmt.Fprintln(os.Stderr, "sandhub:", oci.WrapShim(os.Args[0], os.Args[1:]))
		os.Exit(1)
	}
}
