package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/internal/setup/convert"
)

func convertCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "convert [--to terraform|config|compose] FILE",
		Short: "Turn an ORDeC Hub .env, or Elbi's settings, into Terraform, a config file or a .env for Compose",
		Long: "Turn an ORDeC Hub .env, or Elbi's YAML or variables, into Terraform or a config file, on standard output.\n" +
			"An ORDeC Hub .env can also become the .env of examples/compose.\n" +
			"Secrets are not copied. If FILE is -, it is standard input.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if to != "terraform" && to != "config" && to != "compose" {
				return fmt.Errorf("--to %q is not a form. Write terraform, config or compose.", to)
			}
			file := os.Stdin
			if args[0] != "-" {
				if file, err = os.Open(args[0]); err != nil {
					return err
				}
				defer file.Close()
			}
			result, err := convert.Read(file)
			if err == nil && to == "compose" {
				err = result.NoCompose
			}
			if err != nil {
				return fmt.Errorf("cannot convert %s:\n%w", file.Name(), err)
			}
			output := map[string][]byte{"terraform": result.Terraform, "config": result.Config, "compose": result.Compose}[to]
			if len(result.Dropped) > 0 {
				cmd.PrintErrf("No equivalent for %s. The output's first comment says why.\n", strings.Join(result.Dropped, ", "))
			}
			_, err = cmd.OutOrStdout().Write(output)
			return err
		},
	}
	cmd.Flags().StringVar(&to, "to", "terraform", "terraform, config for the hub's own file, or compose for the .env of examples/compose")
	return cmd
}
