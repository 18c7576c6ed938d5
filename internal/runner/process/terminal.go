package process

import (
	"io"
	"os"
	"os/exec"

	"github.com/sandhub/sandhub/internal/inner/tty"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func (s *streams) attachTerminal(cmd *exec.Cmd, command sandbox.Command) error {
	master, terminal, err := tty.Open(command.Terminal.Size.Cols, command.Terminal.Size.Rows)
	if err != nil {
		return err
	}
	s.ours, s.theirs = append(s.ours, master), append(s.theirs, terminal)

	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr.Setctty = true
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")

	if command.Stdin != nil {
		go func() { _, _ = io.Copy(master, command.Stdin) }()
	}
	if command.Stdout == nil {
		command.Stdout = io.Discard
	}
	s.copyOutput(command.Stdout, master)
	go s.followSizes(master, command.Terminal.Resize)
	return nil
}

func (s *streams) followSizes(master *os.File, sizes <-chan sandbox.Size) {
	for {
		select {
		case size, open := <-sizes:
			if !open {
				return
			}
			_ = tty.SetSize(master, size.Cols, size.Rows) // fails only once the terminal is closed
		case <-s.closed:
			return
		}
	}
}
