package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/internal/node/nodetls"
)

func certCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "cert --dir DIR [NODE...]",
		Short: "Make the certificates by which a hub reaches far nodes",
		Long: "Make an authority, the hub's certificate, and one for each NODE, named as in Nomad.\n" +
			"What DIR already holds is kept, so run it again to add a node.",
		RunE: func(cmd *cobra.Command, nodes []string) error {
			show := func(where string, files nodetls.Files) {
				fmt.Fprintf(cmd.OutOrStdout(), "# %s\ntls {\n  ca   = %q\n  cert = %q\n  key  = %q\n}\n", where, files.CA, files.Cert, files.Key)
			}
			files, err := nodetls.Folder(dir).Hub()
			if err != nil {
				return err
			}
			show(`in the hub's block runner "nomad"`, files)
			for _, name := range nodes {
				if files, err = nodetls.Folder(dir).Node(name); err != nil {
					return err
				}
				show("in the block node, on "+name, files)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` that keeps the authority and its certificates")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return cmd
}
