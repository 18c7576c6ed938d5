package main

import (
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/internal/node/agent"
	"github.com/sandhub/sandhub/internal/setup/host"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

func hostCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "host", Short: "Set up, inspect or clear a Debian or Ubuntu machine, as root"}
	status := &cobra.Command{
		Use:   "status",
		Short: "Print, as JSON, what a set-up would change, and the join tokens. A machine that is not set up prints null",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := host.Inspect(cmd.Context())
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			if errors.Is(err, host.ErrNotSetUp) {
				return out.Encode(nil)
			} else if err != nil {
				return err
			}
			return out.Encode(found)
		},
	}
	var deleteData bool
	remove := &cobra.Command{
		Use:   "remove",
		Short: "End every sandbox here, and remove what set-up installed",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return host.Remove(cmd.Context(), deleteData, agent.Undo, cmd.OutOrStdout())
		},
	}
	remove.Flags().BoolVar(&deleteData, "delete-data", false, "delete the hub's database and certificates too")
	cmd.AddCommand(setupCommand(), status, remove)
	return cmd
}

func setupCommand() *cobra.Command {
	var req hostspec.Request
	var file string
	var dryRun, fromProvider bool
	cmd := &cobra.Command{
		Use:   "setup --config FILE",
		Short: "Make this machine a hub or, with SANDHUB_JOIN_TOKEN, a further node",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if fromProvider {
				if err := json.NewDecoder(cmd.InOrStdin()).Decode(&req); err != nil {
					return err
				}
				return host.Setup(cmd.Context(), req, dryRun, cmd.OutOrStdout())
			}
			secret := func(name string) string { return strings.TrimSpace(os.Getenv("SANDHUB_" + name)) }
			req.Secrets = hostspec.Secrets{
				APIToken: secret("API_TOKEN"), WorkshopKey: secret("WORKSHOP_KEY"), AdminKey: secret("ADMIN_KEY"),
				OIDCClientSecret: secret("OIDC_CLIENT_SECRET"), Join: secret("JOIN_TOKEN"),
				// Not the SDKs' own variables, which may hold the operator's keys.
				Cloud: hostspec.Cloud{
					AWSAccessKeyID: secret("AWS_ACCESS_KEY_ID"), AWSSecretAccessKey: secret("AWS_SECRET_ACCESS_KEY"), GoogleCredentials: secret("GOOGLE_CREDENTIALS"),
					AzureTenantID: secret("AZURE_TENANT_ID"), AzureClientID: secret("AZURE_CLIENT_ID"), AzureClientSecret: secret("AZURE_CLIENT_SECRET"),
				},
			}
			if file != "" {
				content, err := os.ReadFile(file)
				if err != nil {
					return err
				}
				req.Config = string(content)
			}
			req.KeepSecrets = true
			return host.Setup(cmd.Context(), req, dryRun, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&file, "config", "", "the hub's HCL file, with at least its url")
	flags.BoolVar(&dryRun, "dry-run", false, "check the machine and list the steps, but take none")
	flags.StringVar(&req.Mirror, "mirror", "", "fetch https://HOST/PATH from this URL plus /HOST/PATH")
	flags.StringVar(&req.Storage, "storage", "", "the size of Docker's storage, if one has to be made (default 3/4 of what is free)")
	flags.StringVar(&req.Address, "address", "", "in a cluster, the IP address at which the other machines reach this one")
	flags.StringSliceVar(&req.Nodes, "nodes", nil, "the names of further nodes that may join")
	flags.StringSliceVar(&req.Runtimes, "runtimes", nil, "runtime classes to install besides those that the file uses")
	flags.StringArrayVar(&req.RunscFlags, "runsc-flag", nil, "a flag for gVisor")
	flags.BoolVar(&req.BuildDefaultImage, "build-default-image", false, "build the image for kernels and jobs, and make it the default_image")
	flags.StringVar(&req.NodeBinary, "node-binary", "", "the sandhub-node to install (default the one beside this program, or else this program)")
	flags.StringVar(&req.SQLBinary, "sql-binary", "", "the sandhub-sql to install for a warehouse (default the one beside this program)")
	flags.BoolVar(&fromProvider, "request", false, "read everything as JSON from standard input")
	_ = flags.MarkHidden("request")
	return cmd
}
