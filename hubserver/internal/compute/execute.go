package compute

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
)

var outputTypes = []string{"stream", "display_data", "update_display_data", "execute_result", "clear_output", "error"}

// lastWordPatience is for a kernel that has replied, and dropped its last status
// because the reader was behind.
const lastWordPatience = 5 * time.Second

type executeRequest struct {
	Code            string   `json:"code"`
	Silent          bool     `json:"silent"`
	StoreHistory    bool     `json:"store_history"`
	UserExpressions struct{} `json:"user_expressions"`
	AllowStdin      bool     `json:"allow_stdin"`
	StopOnError     bool     `json:"stop_on_error"`
}

// Execute runs a cell, and calls emit with each output and then with the last
// line. If the caller leaves, the cell runs on.
func (n *Notebook) Execute(ctx context.Context, by Caller, cell api.Cell, emit func(api.Output) error) error {
	request := kernel.New(kernel.Shell, "execute_request", kernel.Header{}, executeRequest{Code: cell.Code, StoreHistory: true})
	request.Header.Session = rand.Text()
	id := request.Header.ID
	request.Metadata, _ = json.Marshal(cellMetadata{cell.ID})

	// These belong to the client's writing lock.
	var last *api.Output
	var idle bool
	progress := make(chan struct{}, 1)
	c, err := n.attach(ctx, &Client{by: by, write: func(m *kernel.Message) (err error) {
		if m.Parent.ID != id {
			return nil
		}
		var output api.Output
		switch _ = json.Unmarshal(m.Content, &output); {
		case m.Channel == kernel.Shell:
			last = &api.Output{Type: "done", Cell: cmp.Or(cell.ID, id), Status: output.Status, ExecutionCount: output.ExecutionCount, ErrorName: output.ErrorName, ErrorValue: output.ErrorValue}
		case slices.Contains(outputTypes, m.Header.Type):
			output.Type, output.Status = m.Header.Type, ""
			err = emit(output)
		default:
			idle = idle || m.State() == "idle"
		}
		select {
		case progress <- struct{}{}:
		default:
		}
		return err
	}}, request.Header.Session)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Send(request); err != nil {
		return err
	}
	var patience <-chan time.Time
	for {
		quiet := false
		select {
		case <-progress:
		case <-patience:
			quiet = true
		case <-c.Context.Done():
			return errInterrupted
		}
		c.writing.Lock()
		replied, done := last, last != nil && (idle || (quiet && len(progress) == 0))
		c.writing.Unlock()
		if done {
			c.Close()
			return emit(*replied)
		} else if replied != nil {
			patience = time.After(lastWordPatience)
		}
	}
}
