package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/hubserver"
	"github.com/sandhub/sandhub/internal/config"
)

func devCommand() *cobra.Command {
	var dev config.Dev
	cmd := &cobra.Command{
		Use:   "dev [flags] [-- COMMAND...]",
		Short: "Run a hub on this machine, with no isolation",
		Long: `Run a hub on loopback, with a workshop and a profile that are both named dev.
Each sandbox is a plain process. It runs COMMAND, which must listen on $PORT,
or else it is a terminal. {port} and {prefix} in COMMAND are replaced.`,
		Example: "  sandhub dev\n  sandhub dev --strip-prefix -- python3 -m http.server --bind 127.0.0.1 {port}",
		RunE: func(cmd *cobra.Command, args []string) error {
			dev.Command = args
			return runDev(cmd, dev)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&dev.Listen, "listen", "", "a loopback address (default "+config.DefaultListen+")")
	flags.StringVar(&dev.DataDir, "data-dir", "", "keep seats and sandboxes here between runs (default: end them on exit)")
	flags.StringVar(&dev.File, "config", "", "an HCL file with further profiles and workshops")
	flags.BoolVar(&dev.StripPrefix, "strip-prefix", false, "remove /user/<seat> from paths, for an app that expects to be at /")
	return cmd
}

func runDev(cmd *cobra.Command, dev config.Dev) (err error) {
	if len(dev.Command) > 0 {
		if _, err := exec.LookPath(dev.Command[0]); err != nil {
			return err
		}
	}
	cfg, madeUp, err := dev.Load()
	if err != nil {
		return err
	}
	disposable := cfg.DataDir == ""
	if disposable {
		if cfg.DataDir, err = os.MkdirTemp("", "sandhub-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(cfg.DataDir)) }()
	}
	opts, err := hubOptions(cfg)
	if err != nil {
		return err
	}
	opts.Disposable = disposable
	opts.Ready = func() { printWelcome(cmd.OutOrStdout(), cfg, madeUp) }
	return hubserver.Run(cmd.Context(), opts)
}

// printWelcome shows only the secrets that were made up, so that those which
// were given stay out of logs.
func printWelcome(out io.Writer, cfg *config.Config, madeUp config.Secrets) {
	show := func(secret, source string) string {
		if secret == "" {
			return "(as in " + source + ")"
		}
		return secret
	}
	_, _ = fmt.Fprintf(out, "\n  URL:          %s\n  Workshop key: %s\n  API token:    %s\n",
		cfg.URL, show(madeUp.WorkshopKey, "SANDHUB_WORKSHOP_KEY or the file"), show(madeUp.APIToken, "SANDHUB_API_TOKEN"))
	if cfg.AdminsByKey() {
		_, _ = fmt.Fprintf(out, "  Admin panel:  %s\n  Admin name:   %s\n  Admin key:    %s\n",
			cfg.AdminURL, cfg.Admins[0], show(madeUp.AdminKey, "SANDHUB_ADMIN_KEY"))
	}
	_, _ = fmt.Fprintln(out)
}
