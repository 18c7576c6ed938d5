package main

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

func logsCommand() *cobra.Command {
	var o operator
	var follow bool
	cmd := &cobra.Command{
		Use: "logs [-f] SEAT", Short: "Print the end of what a sandbox's command wrote", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := o.find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			log, err := o.hub().Logs(cmd.Context(), s.ID, follow)
			if err != nil {
				return err
			}
			defer log.Close()
			if o.asJSON {
				err = printLines(cmd, log)
			} else {
				_, err = io.Copy(cmd.OutOrStdout(), log)
			}
			if cmd.Context().Err() != nil {
				return nil // Ctrl-C is how following ends
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the sandbox ends")
	return o.addFlags(cmd)
}

func printLines(cmd *cobra.Command, log io.Reader) error {
	type record struct {
		Line string `json:"line"`
	}
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			err = cmp.Or(printJSON(cmd, record{strings.TrimSuffix(line, "\n")}), err)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
