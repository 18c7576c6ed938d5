package hubserver_test

import (
	"io"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestBusySeatsGetEqualSharesAndSmallRequestsDoNotWait(t *testing.T) {
	var over atomic.Bool
	app := func(w http.ResponseWriter, r *http.Request) {
		block := make([]byte, 32<<10)
		for i := 0; r.URL.RawQuery != "" && !over.Load() && i < 20000; i++ {
			_, _ = w.Write(block)
		}
	}
	inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
		var downloads sync.WaitGroup
		download := func(b *hubtest.Browser, times int) *atomic.Int64 {
			got := new(atomic.Int64)
			for range times {
				downloads.Go(func() {
					if resp, err := b.Client.Get(h.URL + b.Prefix + "?much"); err == nil {
						size, _ := io.Copy(io.Discard, resp.Body)
						got.Add(size)
						_ = resp.Body.Close()
					}
				})
			}
			return got
		}
		eve, ada, neighbour := h.Join(), h.Join(), h.Join()
		eight, one := download(eve, 8), download(ada, 1)
		time.Sleep(time.Second / time.Duration(2*runtime.GOMAXPROCS(0))) // 32 MiB
		began := time.Now()
		if neighbour.Do("GET", neighbour.Prefix, "").Expect(t, 200); time.Since(began) > 0 {
			t.Errorf("a small request waited for %v", time.Since(began))
		}
		over.Store(true)
		downloads.Wait()
		if eight, one := eight.Load()>>20, one.Load()>>20; min(eight, one) < 14 || max(eight, one) > 18 {
			t.Errorf("eight downloads got %d MiB, and one got %d", eight, one)
		}
	})
}
