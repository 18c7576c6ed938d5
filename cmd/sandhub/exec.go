package main

import (
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandhub/sandhub/cmd/internal/program"
	"github.com/sandhub/sandhub/hubserver/api"
)

type execReport struct {
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

func execCommand() *cobra.Command {
	var o operator
	var interactive, tty bool
	cmd := &cobra.Command{
		Use: "exec [-i] [-t] SEAT -- COMMAND...", Short: "Run a command in a sandbox, as its user", Args: cobra.MinimumNArgs(2),
		Long:    "Run a command in a sandbox, as its user, and exit with its status. The audit log has the command.",
		Example: "  sandhub exec guest-3f9c2a81d0e4 -- ls -l\n  sandhub exec -t guest-3f9c2a81d0e4 -- sh",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := o.find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			request, streams := api.ExecRequest{Command: args[1:]}, api.ExecStreams{Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
			var stdout, stderr strings.Builder
			if o.asJSON {
				streams.Stdout, streams.Stderr = &stdout, &stderr
			}
			if interactive || tty {
				streams.Stdin = cmd.InOrStdin()
			}
			if tty {
				defer lendTerminal(&request, &streams)()
			}
			code, err := o.hub().Exec(cmd.Context(), s.ID, request, streams)
			if err == nil && o.asJSON {
				err = printJSON(cmd, execReport{code, stdout.String(), stderr.String()})
			}
			if err == nil && code != 0 {
				return program.ExitStatus(code)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&interactive, "interactive", "i", false, "pass on standard input")
	cmd.Flags().BoolVarP(&tty, "tty", "t", false, "give the command a terminal, and pass on standard input")
	return o.addFlags(cmd)
}

// lendTerminal makes up a size if standard input is no terminal.
func lendTerminal(request *api.ExecRequest, streams *api.ExecStreams) (restore func()) {
	own := int(os.Stdin.Fd())
	measure := func() api.TerminalSize {
		if cols, rows, err := term.GetSize(own); err == nil && cols > 0 {
			return api.TerminalSize{Cols: uint16(cols), Rows: uint16(rows)}
		}
		return api.TerminalSize{Cols: 80, Rows: 24}
	}
	request.Terminal = new(measure())
	before, err := term.MakeRaw(own)
	if err != nil {
		return func() {}
	}
	changes, sizes := make(chan os.Signal, 1), make(chan api.TerminalSize)
	signal.Notify(changes, syscall.SIGWINCH)
	go func() {
		for range changes {
			sizes <- measure()
		}
	}()
	streams.Resize = sizes
	return func() { _ = term.Restore(own, before) }
}
