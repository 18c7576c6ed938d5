//go:build e2e

package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// Traffic is a seat's owner at work, who tries nothing twice.
type Traffic struct {
	stop    context.CancelFunc
	clients sync.WaitGroup

	mu       sync.Mutex
	took     []time.Duration
	failures []error
}

// KeepAsking has so many clients POST to an app that answers "hello", each over a connection that it
// keeps. net/http would repeat a GET, and so hide that its connection was cut.
func KeepAsking(owner *hubtest.Browser, hubURL string, clients int, pause time.Duration) *Traffic {
	ctx, stop := context.WithCancel(context.Background())
	t := &Traffic{stop: stop}
	for range clients {
		t.clients.Go(func() {
			client := &http.Client{Jar: owner.Client.Jar, Transport: &http.Transport{}, Timeout: Patience}
			defer client.CloseIdleConnections()
			for ; ctx.Err() == nil; time.Sleep(pause) {
				t.ask(client, hubURL+owner.Prefix)
			}
		})
	}
	return t
}

func (t *Traffic) ask(client *http.Client, url string) {
	began := time.Now()
	resp, err := client.Post(url, "text/plain", strings.NewReader("work"))
	if err == nil {
		var body []byte
		body, err = io.ReadAll(resp.Body)
		if _ = resp.Body.Close(); err == nil && (resp.StatusCode != http.StatusOK || !strings.Contains(string(body), "hello")) {
			err = fmt.Errorf("%s: %s", resp.Status, body)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.failures = append(t.failures, err)
	} else {
		t.took = append(t.took, time.Since(began))
	}
}

// Await waits until that many more requests have ended.
func (t *Traffic) Await(more int) {
	count := func() int {
		t.mu.Lock()
		defer t.mu.Unlock()
		return len(t.took) + len(t.failures)
	}
	for enough := count() + more; count() < enough; {
		time.Sleep(10 * time.Millisecond)
	}
}

// Stop returns how long each success took, and why each other request failed.
func (t *Traffic) Stop() ([]time.Duration, []error) {
	t.stop()
	t.clients.Wait()
	return t.took, t.failures
}
