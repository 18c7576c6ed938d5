package compute

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
)

const (
	maxClients = 64 // of one notebook

	// WritePatience is how long a client may take over one message.
	WritePatience = 30 * time.Second
)

// A Client is attached to a notebook, across the restarts of its kernel.
type Client struct {
	// Context ends when the client is to leave.
	Context context.Context
	cancel  context.CancelFunc

	notebook *Notebook
	by       Caller
	lasting  bool                    // it is there for more than one cell
	session  atomic.Pointer[string]  // in its requests' headers
	kernel   atomic.Pointer[session] // that it last sent to

	writing sync.Mutex
	write   func(*kernel.Message) error
}

// Attach has write called with a notebook's messages until Close. The kernel waits
// for write, which must therefore give up on a reader that is too slow.
func (n *Notebook) Attach(ctx context.Context, by Caller, sessionID string, write func(*kernel.Message) error) (*Client, error) {
	return n.attach(ctx, &Client{by: by, lasting: true, write: write}, sessionID)
}

func (n *Notebook) attach(ctx context.Context, c *Client, sessionID string) (*Client, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.admits(c.by) {
		return nil, noNotebook(n.ID)
	} else if len(n.clients) >= maxClients {
		return nil, apierr.New(http.StatusTooManyRequests, "The notebook has %d connections and cells under way, which is the most.", maxClients)
	}
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(n.life, cancel)
	c.notebook, c.Context, c.cancel = n, ctx, func() { forget(); cancel() }
	c.session.Store(&sessionID)
	n.clients = append(slices.Clone(n.clients), c)
	return c, nil
}

// Close returns once write will not be called again.
func (c *Client) Close() {
	c.cancel()
	n := c.notebook
	if k := n.slot().live(); k != nil {
		k.box.Visited()
	}
	n.mu.Lock()
	n.clients = slices.DeleteFunc(slices.Clone(n.clients), func(other *Client) bool { return other == c })
	n.mu.Unlock()
	c.writing.Lock()
	defer c.writing.Unlock()
	c.write = nil
}

func (n *Notebook) attached() []*Client {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.clients
}

// send gives outputs to every client, and a reply to the one that asked.
func send(clients []*Client, m *kernel.Message) {
	for _, c := range clients {
		if session := *c.session.Load(); m.Channel == kernel.IOPub || session == m.Parent.Session || session == "" {
			c.send(m)
		}
	}
}

func (c *Client) send(m *kernel.Message) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.Context.Err() == nil && c.write(m) != nil {
		c.cancel()
	}
}

// Send passes a request to the kernel, which it starts if there is none.
func (c *Client) Send(m *kernel.Message) error {
	const longestName = 200
	n, h := c.notebook, &m.Header
	if m.Channel == "" {
		m.Channel = kernel.Shell
	}
	if h.ID == "" || h.Session == kernel.HubSession || max(len(h.ID), len(h.Type), len(h.Session), len(h.Date), len(h.Version), len(h.Subshell)) > longestName {
		return invalid("That is not the header of a Jupyter message.")
	}
	h.Username = n.ID
	c.session.Store(new(h.Session))
	if h.Type == "interrupt_request" {
		return n.Interrupt()
	}
	k, err := n.usableKernel(c.Context)
	if err != nil {
		return err
	}
	c.kernel.Store(k)
	link, err := k.awaitLink(c.Context)
	shared := k.slot.notebook == nil
	switch {
	case err != nil:
		return err
	case shared && h.Type == "shutdown_request":
		return nil
	case h.Type != "execute_request":
		return link.Send(m)
	case m.Channel != kernel.Shell:
		return invalid("A cell is sent on the shell channel.")
	case shared:
		// Or an error in one notebook would abort the cells of others.
		var content map[string]json.RawMessage
		if json.Unmarshal(m.Content, &content) == nil && content != nil {
			content["stop_on_error"] = json.RawMessage("false")
			m.Content, _ = json.Marshal(content)
		}
	}
	if why := k.box.Status().CredentialError; why != "" {
		c.send(kernel.Notice(*h, "This kernel could not be given a fresh credential for the warehouse, so reading it directly may fail. sql() needs none. "+why))
	}
	k.warnOfUnsaved(c, *h)
	return k.submit(link, m, c.by.Name)
}

// Refuse shows a client why its request went nowhere.
func (c *Client) Refuse(request *kernel.Message, why error) {
	if request.Header.Type == "execute_request" {
		for _, m := range failedCell(request.Header, "KernelUnavailable", why.Error()) {
			c.send(m)
		}
	} else if !c.notebook.slot().occupied() {
		c.send(kernel.Status(kernel.Header{}, "dead"))
	}
}
