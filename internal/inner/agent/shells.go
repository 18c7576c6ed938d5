package agent

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/sandhub/sandhub/internal/inner"
)

func (a *Agent) listShells() (listed []inner.Shell) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.shells {
		listed = append(listed, inner.Shell{Name: s.name})
	}
	return listed
}

// shellNamed needs a.mu.
func (a *Agent) shellNamed(name string) *shell {
	if i := slices.IndexFunc(a.shells, func(s *shell) bool { return s.name == name }); i >= 0 {
		return a.shells[i]
	}
	return nil
}

func (a *Agent) forget(s *shell) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.shells = slices.DeleteFunc(a.shells, func(other *shell) bool { return other == s })
}

var errNoShell = &inner.Error{Kind: inner.Missing, Text: "The shell has exited."}

func (a *Agent) hangUp(c *call) error {
	a.mu.Lock()
	s := a.shellNamed(c.Viewer.Shell)
	a.mu.Unlock()
	if s == nil {
		return errNoShell
	}
	a.forget(s)
	s.hangUp()
	return c.reply(inner.Reply{})
}

// join adds a viewer to its shell. A new shell has it before its first byte.
func (a *Agent) join(want inner.Viewer) (*viewer, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch s := a.shellNamed(want.Shell); {
	case want.ID != "" && (s == nil || s.id != want.ID):
		return nil, errNoShell
	case s != nil:
		return s.addViewer(want), nil
	case len(a.shells) == inner.MaxShells:
		return nil, &inner.Error{Kind: inner.Full, Text: fmt.Sprintf("A sandbox has %d shells at most. Close one.", inner.MaxShells)}
	}
	s, err := a.startShell(want.Shell, cmp.Or(want.Size, inner.Size{Cols: 80, Rows: 24}))
	if err != nil {
		return nil, &inner.Error{Kind: inner.Refused, Text: fmt.Sprintf("The shell could not be run: %v.", err)}
	}
	a.shells = append(a.shells, s)
	v := s.addViewer(want)
	go s.run(func() { a.forget(s) })
	return v, nil
}

func (a *Agent) attach(c *call) error {
	v, err := a.join(c.Viewer)
	if err != nil {
		return err
	}
	defer v.leave()
	if err := c.reply(inner.Reply{}); err != nil {
		return err
	}
	go v.send(&c.Frames)
	// The hub closes first, so that no reset overtakes the last output.
	for in := (&inner.Frames{Conn: readOnly{Reader: bufio.NewReader(c.conn)}}); ; {
		var control inner.Control
		switch keys, err := in.Next(&control, inner.MaxMessage); {
		case err != nil:
			return nil
		case keys != nil:
			v.typed(keys)
		default:
			v.control(control)
		}
	}
}

type readOnly struct {
	io.Reader
	io.Writer
}
