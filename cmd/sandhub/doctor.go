package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/doctor"
)

func doctorCommand() *cobra.Command {
	var o operator
	var file, node string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a deployed hub by starting real sandboxes",
		Long:  "Check a deployed hub by starting real sandboxes on every node. It needs the hub's SANDHUB_API_TOKEN.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if file != "" && o.endpoint == "" {
				cfg, err := config.Load(file)
				if err != nil {
					return err
				}
				o.endpoint = cfg.URL.String()
			}
			return runDoctor(cmd, o.hub(), node, o.asJSON)
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "take the hub's URL from its HCL file")
	cmd.Flags().StringVar(&node, "node", "", "check only the node of this `name`")
	return o.addFlags(cmd)
}

type doctorReport struct {
	OK     bool            `json:"ok"`
	Error  string          `json:"error,omitempty"`
	Checks []doctor.Result `json:"checks"`
}

func runDoctor(cmd *cobra.Command, hub *api.Client, node string, asJSON bool) error {
	report, failed := doctorReport{Checks: []doctor.Result{}}, 0
	err := doctor.Run(cmd.Context(), hub, node, func(r doctor.Result) {
		report.Checks = append(report.Checks, r)
		if r.Status == doctor.Failed {
			failed++
		}
		if !asJSON {
			printResult(cmd.OutOrStdout(), r)
		}
	}, func(line string) { _, _ = fmt.Fprintln(cmd.ErrOrStderr(), line) })
	if failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d checks failed", failed, len(report.Checks)))
	}
	if report.OK = err == nil; !report.OK {
		report.Error = err.Error()
	}
	if asJSON {
		return errors.Join(err, printJSON(cmd, report))
	}
	return err
}

func printResult(out io.Writer, r doctor.Result) {
	_, _ = fmt.Fprintln(out, r)
	if r.Fix != "" {
		_, _ = fmt.Fprintf(out, "      Fix: %s\n", r.Fix)
	}
}
