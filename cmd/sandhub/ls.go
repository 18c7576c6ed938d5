package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/hubserver/api"
)

func lsCommand() *cobra.Command {
	var o operator
	var all, quiet bool
	var workshop string
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"ps"}, Short: "List a hub's sandboxes", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sandboxes, err := o.hub().Sandboxes(cmd.Context())
			if err != nil {
				return err
			}
			if workshop = strings.ToLower(strings.TrimSpace(workshop)); workshop != "" {
				if _, err := o.hub().Workshop(cmd.Context(), workshop); err != nil {
					return err
				}
			}
			sandboxes = slices.DeleteFunc(sandboxes, func(s api.Sandbox) bool {
				return (!all && (s.Pooled || s.State == api.StateEnded)) || (workshop != "" && s.Workshop != workshop)
			})
			if o.asJSON {
				return printJSON(cmd, sandboxes)
			}
			var rows [][]string
			if !quiet {
				rows = append(rows, []string{"ID", "OWNER", "KIND", "IN", "PROFILE", "STATE", "NODE", "AGE"})
			}
			for _, s := range sandboxes {
				if rows = append(rows, sandboxRow(s)); quiet {
					rows[len(rows)-1] = []string{s.ID}
				}
			}
			return printTable(cmd, rows)
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "also those that have ended, and the warm pool")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "only the ids")
	cmd.Flags().StringVarP(&workshop, "workshop", "w", "", "only those of one workshop")
	return o.addFlags(cmd)
}

func sandboxRow(s api.Sandbox) []string {
	state := string(s.State)
	switch {
	case s.Reason != nil:
		state += " (" + s.Reason.Cause + ")"
	case s.WaitingFor != "":
		state += " (for " + s.WaitingFor + ")"
	case s.Outage != "":
		state += " (outage)"
	case s.Drift != nil:
		state += " (drifted)"
	}
	if s.Pooled {
		s.Kind = "pool"
	}
	return []string{s.ID, s.Owner, s.Kind, cmp.Or(s.Workshop, s.Notebook), s.Profile, state, s.Node, units.HumanDuration(time.Since(s.CreatedAt))}
}

func printTable(cmd *cobra.Command, rows [][]string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func nodesCommand() *cobra.Command {
	var o operator
	return o.addFlags(&cobra.Command{
		Use: "nodes", Short: "List a hub's nodes, and what is wrong with any", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			nodes, err := o.hub().Nodes(cmd.Context())
			if err != nil {
				return err
			} else if o.asJSON {
				return printJSON(cmd, nodes)
			}
			size := func(bytes int64) string { return units.BytesSize(float64(bytes)) }
			rows, problems := [][]string{{"NAME", "STATE", "SANDBOXES", "CPU RESERVED", "MEMORY RESERVED", "DISK FREE", "RUNTIMES", "LACKS"}}, ""
			for _, n := range nodes {
				var disk string
				if n.DiskBytes > 0 {
					disk = size(n.DiskFreeBytes) + "/" + size(n.DiskBytes)
				}
				if n.Problem != "" {
					problems += "\n" + n.Name + ": " + n.Problem + "\n"
				}
				if n.Spot {
					n.State += ",spot"
				}
				rows = append(rows, []string{
					n.Name, n.State, fmt.Sprint(n.Sandboxes), fmt.Sprintf("%.1f/%.1f", n.CPUReserved, n.CPU), size(n.MemoryReserved) + "/" + size(n.MemoryBytes),
					disk, strings.Join(n.Runtimes, ","), strings.Join(n.LacksImages, ","),
				})
			}
			err = printTable(cmd, rows)
			_, _ = fmt.Fprint(cmd.OutOrStdout(), problems)
			return err
		},
	})
}
