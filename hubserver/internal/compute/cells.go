package compute

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
)

const (
	maxCells = 1000 // that wait for one kernel

	// interruptGrace is how long a cell has to stop, once it has overrun.
	interruptGrace = 5 * time.Second
)

// A cell is a request that has had no reply. Its clock starts when those before
// it have had theirs, so that it does not depend on what the kernel says it does.
type cell struct {
	request    kernel.Header
	user, name string      // who sent it, and what their editor calls it
	clock      *time.Timer // nil while it waits
	silent     bool        // when it was last found overdue, its node answered and its kernel did not
}

type cellMetadata struct {
	ID string `json:"cellId"` // as JupyterLab sends it
}

func (c *cell) isProbe() bool { return c.request.Session == kernel.HubSession }

// submit sends a request that is held to max_runtime.
func (k *session) submit(link *kernel.Link, m *kernel.Message, user string) error {
	var metadata cellMetadata
	_ = json.Unmarshal(m.Metadata, &metadata)
	k.sending.Lock()
	defer k.sending.Unlock()
	k.mu.Lock()
	c, full := &cell{request: m.Header, user: user, name: fmt.Sprintf("%.200s", metadata.ID)}, len(k.cells) >= maxCells
	if full && !c.isProbe() || k.ctx.Err() != nil {
		k.mu.Unlock()
		return apierr.New(http.StatusTooManyRequests, "The kernel takes no more cells for now: it is stopping, or %d are waiting.", maxCells)
	}
	k.cells = append(k.cells, c)
	k.startClocks()
	k.mu.Unlock()
	_ = link.Send(m) // if that fails, the next link finds out what became of the cell
	return nil
}

// startClocks needs k.mu. Each subshell runs one cell at a time.
func (k *session) startClocks() {
	running := map[string]bool{}
	for _, c := range k.cells {
		if !running[c.request.Subshell] && c.clock == nil {
			k.setCellTimer(c, k.box.Profile.Runtime(), k.interruptOverdue)
		}
		running[c.request.Subshell] = true
	}
}

// setCellTimer needs k.mu.
func (k *session) setCellTimer(c *cell, after time.Duration, then func(*cell)) {
	if c.clock != nil {
		c.clock.Stop()
	}
	c.clock = time.AfterFunc(after, func() {
		k.mu.Lock()
		pending, linked := slices.Contains(k.cells, c) && k.ctx.Err() == nil, k.link != nil
		k.mu.Unlock()
		if pending && linked {
			then(c)
		} else if pending {
			k.awaitOverdue(c, then)
		}
	})
}

// awaitOverdue waits out a node that cannot be reached, since the cell may have
// ended long ago. A kernel that is silent on a node that answers has hung up.
func (k *session) awaitOverdue(c *cell, then func(*cell)) {
	ctx, cancel := context.WithTimeout(k.ctx, interruptGrace)
	defer cancel()
	_, outage := k.box.Stats(ctx)
	k.mu.Lock()
	silent := outage == nil && k.link == nil && slices.Contains(k.cells, c)
	hungUp := silent && c.silent
	c.silent = silent
	k.setCellTimer(c, interruptGrace, then)
	k.mu.Unlock()
	if hungUp {
		k.box.Stop(fleet.Overran, "A cell ran for longer than "+k.describeMaxRuntime()+", and the kernel does not answer.")
	}
}

func (k *session) describeMaxRuntime() string {
	return fmt.Sprintf("max_runtime (%gs)", k.box.Profile.Runtime().Seconds())
}

func (k *session) interruptOverdue(c *cell) {
	limit := k.describeMaxRuntime()
	k.mu.Lock()
	k.setCellTimer(c, interruptGrace, func(*cell) {
		k.box.Stop(fleet.Overran, "A cell ran for longer than "+limit+", and did not stop when it was interrupted.")
	})
	k.mu.Unlock()
	notice := kernel.Notice(c.request, "The cell has run for longer than "+limit+", so it is interrupted. Variables are kept.")
	// The notice goes first, unless a slow client holds it up.
	interrupt := sync.OnceFunc(func() { _ = k.interruptCell(c) })
	defer time.AfterFunc(interruptGrace/5, interrupt).Stop()
	k.deliver(notice)
	interrupt()
}

func (k *session) interruptCell(c *cell) error {
	k.mu.Lock()
	pending := slices.Contains(k.cells, c)
	k.mu.Unlock()
	if !pending {
		return nil
	}
	return k.interrupt()
}

func (k *session) interrupt() error {
	k.mu.Lock()
	link := k.link
	k.mu.Unlock()
	if link == nil {
		return apierr.New(http.StatusServiceUnavailable, "The kernel cannot be reached for now. Try again.")
	}
	return link.Send(kernel.New(kernel.Control, "interrupt_request", kernel.Header{}, struct{}{}))
}

// runsCellOf gives the benefit of the doubt for a cell from before the hub's restart.
func (k *session) runsCellOf(notebook string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.ContainsFunc(k.cells, func(c *cell) bool {
		return c.clock != nil && (c.request.Username == notebook || c.isProbe())
	})
}

// trackCells takes in one of the kernel's messages.
func (k *session) trackCells(m *kernel.Message) {
	var lost []*cell
	k.mu.Lock()
	at := slices.IndexFunc(k.cells, func(c *cell) bool { return c.request.ID == m.Parent.ID && c.request.Username == m.Parent.Username })
	switch {
	case at >= 0 && m.Channel == kernel.Shell:
		if k.cells[at].isProbe() {
			lost, at = k.takeCells(at), 0 // they ended while the hub was not listening
		} else {
			k.box.Visited()
		}
		if clock := k.cells[at].clock; clock != nil {
			clock.Stop()
		}
		k.cells = slices.Delete(k.cells, at, at+1)
		k.startClocks()
	case at < 0 && m.Header.Type == "execute_input" && len(k.cells) > 0 && k.cells[0].isProbe():
		k.setCellTimer(k.cells[0], k.box.Profile.Runtime(), k.interruptOverdue) // the next of the last hub's cells has begun
	}
	k.mu.Unlock()
	k.failCells(lost, "ConnectionLost", "The hub lost its connection to the kernel, and with it this cell's result.")
	k.deliver(m)
}

// takeCells needs k.mu, and removes the oldest.
func (k *session) takeCells(count int) []*cell {
	taken := slices.Clone(k.cells[:count])
	k.cells = slices.Delete(k.cells, 0, count)
	for _, c := range taken {
		if c.clock != nil {
			c.clock.Stop()
		}
	}
	return taken
}

type failure struct {
	Status    string   `json:"status,omitempty"`
	Name      string   `json:"ename"`
	Value     string   `json:"evalue"`
	Traceback []string `json:"traceback"`
}

// failedCell is what a kernel would say of a cell that raised an error.
func failedCell(request kernel.Header, name, why string) []*kernel.Message {
	content := failure{Name: name, Value: why, Traceback: []string{why}}
	shown := kernel.New(kernel.IOPub, "error", request, content)
	content.Status = "error"
	return []*kernel.Message{shown, kernel.New(kernel.Shell, "execute_reply", request, content), kernel.Status(request, "idle")}
}

func (k *session) failCells(cells []*cell, name, why string) {
	for _, c := range cells {
		for _, m := range failedCell(c.request, name, why) {
			k.deliver(m)
		}
	}
}
