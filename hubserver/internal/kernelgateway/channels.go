package kernelgateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
)

// pingInterval finds a client that has vanished, which would keep its kernel for ever.
const pingInterval = time.Minute

// maxRequest is what a body of the plain API may be.
const maxRequest = 1 << 20

// outgoing is a message as Jupyter's own server writes it.
type outgoing struct {
	*kernel.Message
	ID      string      `json:"msg_id"`
	Type    string      `json:"msg_type"`
	Buffers [0]struct{} `json:"buffers"`
}

func channels(w http.ResponseWriter, r *http.Request, by compute.Caller, n *compute.Notebook) error {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxRequest)
	client, err := n.Attach(r.Context(), by, r.URL.Query().Get("session_id"), func(m *kernel.Message) error {
		encoded, err := json.Marshal(outgoing{Message: m, ID: m.Header.ID, Type: m.Header.Type})
		if err != nil {
			return nil // the kernel's fault, and no reason to lose the client
		}
		ctx, cancel := context.WithTimeout(r.Context(), compute.WritePatience)
		defer cancel()
		return conn.Write(ctx, websocket.MessageText, encoded)
	})
	if err != nil {
		_ = conn.Close(websocket.StatusTryAgainLater, err.Error()[:min(len(err.Error()), 120)])
		return nil
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer client.Close()

	// Sending waits for a kernel to start, and reading must go on meanwhile for pings to be answered.
	requests := make(chan request, 4)
	defer close(requests)
	helpers.Go(func() {
		for next := range requests {
			if err := client.Send(next.message); err != nil {
				client.Refuse(next.message, err)
			}
			next.release()
		}
	})
	helpers.Go(func() { keepAlive(client.Context, conn, func() bool { return len(requests) == cap(requests) }) })
	for {
		_, frames, err := conn.Reader(client.Context)
		if err != nil {
			return nil
		}
		data, release, err := budget.LeaseOf(r.Context()).ReadAll(frames)
		if errors.Is(err, budget.ErrSpent) {
			_ = conn.Close(websocket.StatusTryAgainLater, "This token has too many large messages under way.")
		}
		if err != nil {
			return nil
		}
		var m kernel.Message
		if json.Unmarshal(data, &m) == nil {
			requests <- request{&m, release}
		} else {
			release()
		}
	}
}

// A request is on its token's account until it is released.
type request struct {
	message *kernel.Message
	release func()
}

func keepAlive(ctx context.Context, conn *websocket.Conn, notReading func() bool) {
	for {
		select {
		case <-time.After(pingInterval):
		case <-ctx.Done():
			return
		}
		answered, cancel := context.WithTimeout(ctx, pingInterval)
		if conn.Ping(answered) != nil && !notReading() {
			_ = conn.CloseNow()
		}
		cancel()
	}
}
