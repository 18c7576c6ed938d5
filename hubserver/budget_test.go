package hubserver_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/abuse"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func heapMiB() int {
	synctest.Wait()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc >> 20)
}

func TestAnAppsHeadersAreChargedToItsSeat(t *testing.T) {
	head := "HTTP/1.1 200 OK\n" + abuse.EmptyHeaders(36000)
	app := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, head)
		if r.URL.RawQuery == "whole" {
			_, _ = io.WriteString(conn, "Content-Length: 0\n\n")
		}
		_, _ = io.Copy(io.Discard, conn)
	}
	for _, method := range []string{"GET", "POST"} {
		inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
			eve, other, before := h.Join(), h.Join(), heapMiB()
			var stalled []io.Closer
			for range 30 {
				stalled = append(stalled, sendRaw(t, h, eve, method+" "+eve.Prefix+"?stall", "Content-Length: 0\n\n"))
				synctest.Wait()
			}
			if grown := heapMiB() - before; grown > 80 {
				t.Errorf("one seat's %ss hold %d MiB", method, grown)
			}
			other.Do(method, other.Prefix+"?whole", "").Expect(t, 200)
			for _, conn := range stalled {
				_ = conn.Close()
			}
			synctest.Wait()
			eve.Do(method, eve.Prefix+"?whole", "").Expect(t, 200)
		})
	}
}

func TestStrangersHeadersTakeOnlySoMuch(t *testing.T) {
	headers := abuse.EmptyHeaders(10000)
	for name, rest := range map[string]string{"unfinished": "", "with a body to come": "Content-Type: application/x-www-form-urlencoded\nContent-Length: 9\n\n"} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
				before, typing := heapMiB(), sendRaw(t, h, h.Browser(), "GET /hub/health", "")
				for range 150 {
					conn := sendRaw(t, h, h.Browser(), "POST /hub/login", "")
					_, _ = io.WriteString(conn, headers+rest)
				}
				if grown := heapMiB() - before; grown > 95 { // about 70, and with no bound 140
					t.Errorf("strangers hold %d MiB", grown)
				}
				if h.Join().Await().Expect(t, 200); hungUp(typing) {
					t.Error("a small request from the same address was turned out")
				}
			})
		})
	}
}

func TestLongHeadsAreReadSlowlyInACrowdAndLetGoWhenTurnedOut(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		ask := func(size int) time.Duration {
			began := time.Now()
			for range 10 {
				h.Browser().Do("GET", "/hub/health", "", "Filler", strings.Repeat("x", size)).Expect(t, 200)
			}
			return time.Since(began)
		}
		if took := ask(60 << 10); took > 0 {
			t.Errorf("with no crowd, long heads took %v", took)
		}
		before, head := heapMiB(), abuse.EmptyHeaders(4000)[:14<<10]
		for range 1000 {
			conn := sendRaw(t, h, h.Browser(), "GET /hub/health", "")
			go func() { _, _ = io.WriteString(conn, head) }()
			synctest.Wait()
		}
		if grown := heapMiB() - before; grown > 95 {
			t.Errorf("strangers hold %d MiB", grown)
		}
		if short, long := ask(7<<10), ask(20<<10); short > 0 || long == 0 {
			t.Errorf("in a crowd, short heads took %v, and long ones %v", short, long)
		}
	})
}

// deaf runs commands that read nothing.
type deaf struct {
	*memory.Runner
	running atomic.Int32
}

func (r *deaf) Exec(ctx context.Context, _ string, _ sandbox.Command) (int, error) {
	r.running.Add(1)
	defer r.running.Add(-1)
	<-ctx.Done()
	return 0, ctx.Err()
}

func TestATerminalThatTakesNoInputIsLetGoWithItsBrowser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := &deaf{Runner: memory.New(nil)}
		defer runner.Close()
		h := hubtest.Start(t, hubtest.Options{Config: twoWorkshops, Runner: runner})
		b, paste := h.Join(), make([]byte, 1<<20)
		before := heapMiB()
		var open []*websocket.Conn
		for range 100 {
			conn, _, err := websocket.Dial(t.Context(), h.URL+b.Prefix+"terminal", &websocket.DialOptions{HTTPClient: b.Client, HTTPHeader: http.Header{"Origin": {h.URL}}})
			if err == nil {
				open = append(open, conn)
				go func() { _ = conn.Write(t.Context(), websocket.MessageBinary, paste) }()
			}
		}
		if grown := heapMiB() - before; grown > 20 || len(open) < 40 || len(open) > 48 {
			t.Errorf("%d terminals hold %d MiB", len(open), grown)
		}
		if time.Sleep(time.Minute); int(runner.running.Load()) != len(open) {
			t.Error("a paste that has to wait ended its shell")
		}
		for _, conn := range open {
			_ = conn.CloseNow()
		}
		if time.Sleep(3 * time.Second); runner.running.Load() > 0 {
			t.Errorf("%d shells outlive their browsers", runner.running.Load())
		}
	})
}

func TestASeatFollowsTheLineInOnlySoManyTabs(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.Hold(sandbox.Starting)
		b, statuses := inLine(t, h, hubtest.Key), map[int]int{}
		for range 20 {
			stream, err := b.Client.Get(h.URL + "/hub/progress")
			must(t, err)
			defer stream.Body.Close()
			statuses[stream.StatusCode]++
		}
		if statuses[200] != 7 || statuses[429] != 13 {
			t.Errorf("got %v", statuses)
		}
	})
}

func TestARefusalIsSmallWhateverItRefuses(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		var unknown, names []string
		for i := range 70000 {
			unknown, names = append(unknown, fmt.Sprintf(`"f%d":0`, i)), append(names, fmt.Sprintf(`"%d":""`, i))
		}
		for _, body := range []string{strings.Join(unknown, ","), `"env":{` + strings.Join(names, ",") + "}"} {
			page := h.Browser().Do("PUT", "/api/profiles/p", "{"+body+"}", "Authorization", "Bearer "+hubtest.Token)
			if page.Status != 422 || len(page.Body) > 64<<10 {
				t.Errorf("got %d, in %d bytes", page.Status, len(page.Body))
			}
		}
	})
}

func TestATokensBodiesAreChargedToIt(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		eve, ada, cell := h.User("eve"), h.User("ada"), strings.Repeat("x", 1<<20-100)
		ctx, cancel := context.WithCancel(t.Context())
		var cells sync.WaitGroup
		var refused atomic.Int32
		for range 30 {
			cells.Go(func() {
				if _, err := eve.Execute(ctx, "a", cell, func(api.Output) {}); ctx.Err() == nil && err != nil {
					refused.Add(1)
				}
			})
			synctest.Wait()
		}
		if refused.Load() < 15 || refused.Load() > 20 {
			t.Errorf("%d of 30 cells of 1 MiB were refused", refused.Load())
		}
		_, err := ada.Menu(t.Context())
		must(t, err)
		cancel()
		cells.Wait()
		synctest.Wait()
		_, err = eve.SubmitJob(t.Context(), api.JobSpec{Code: cell})
		expectRefusal(t, err, 413, "96 KiB")
	})
}
