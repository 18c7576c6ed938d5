//go:build e2e

package bench

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// A terminal is a websocket to a shell, in one of three protocols.
type terminal struct {
	send func(keys string)
	read func() []byte
}

func (t terminal) await(text string) {
	for tail := []byte(nil); !bytes.Contains(tail, []byte(text)); {
		tail = append(tail[max(len(tail)-len(text), 0):], t.read()...)
	}
}

func dialTerminal(b *testing.B, url string, options *websocket.DialOptions) (*websocket.Conn, func() (websocket.MessageType, []byte)) {
	conn, _, err := websocket.Dial(b.Context(), url, options)
	must(conn, err).SetReadLimit(-1)
	b.Cleanup(func() { _ = conn.CloseNow() })
	return conn, func() (websocket.MessageType, []byte) {
		kind, message, err := conn.Read(b.Context())
		return kind, must(message, err)
	}
}

// plainTerminal goes through Exec, and ends with its websocket.
func plainTerminal(b *testing.B, hub *rig.Hub, browser *hubtest.Browser) terminal {
	conn, read := dialTerminal(b, hub.URL+browser.Prefix+"terminal", &websocket.DialOptions{HTTPClient: browser.Client, HTTPHeader: http.Header{"Origin": {hub.URL}}})
	must(0, conn.Write(b.Context(), websocket.MessageText, []byte(`{"cols":80,"rows":24}`)))
	return terminal{
		send: func(keys string) { must(0, conn.Write(b.Context(), websocket.MessageBinary, []byte(keys))) },
		read: func() []byte { _, output := read(); return output },
	}
}

// lastingTerminal is paced, as the page's is.
func lastingTerminal(b *testing.B, hub *rig.Hub, browser *hubtest.Browser) terminal {
	conn, read := dialTerminal(b, hub.URL+"/tools/"+browser.Seat()+"/terminal?paced&cols=80&rows=24",
		&websocket.DialOptions{HTTPClient: browser.Client, HTTPHeader: http.Header{"Origin": {hub.URL}}})
	var seen int64
	return terminal{
		send: func(keys string) { must(0, conn.Write(b.Context(), websocket.MessageBinary, []byte(keys))) },
		read: func() []byte {
			kind, output := read()
			if kind == websocket.MessageText {
				return nil
			} else if position := int64(binary.BigEndian.Uint64(output)); position-seen >= 32<<10 {
				seen = position
				must(0, conn.Write(b.Context(), websocket.MessageText, fmt.Appendf(nil, `{"seen":%d}`, seen)))
			}
			return output[8:]
		},
	}
}

func jupyterTerminal(b *testing.B) terminal {
	address := rig.FreeAddress(b)
	rig.Start(b, []string{rig.WithPython, "HOME=" + b.TempDir(), "JUPYTER_TOKEN=" + hubtest.Token}, rig.Python+"/bin/jupyter-server",
		"--allow-root", "--ip", "127.0.0.1", "--port", rig.Port(address), "--ServerApp.jpserver_extensions", "jupyterlab=False").AwaitOutput("is running at")
	hubtest.NewBrowser(b, "http://"+address).Do("POST", "/api/terminals", "", "Authorization", "token "+hubtest.Token).Expect(b, 200)
	conn, read := dialTerminal(b, "http://"+address+"/terminals/websocket/1", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"token " + hubtest.Token}}})
	return terminal{
		send: func(keys string) {
			must(0, conn.Write(b.Context(), websocket.MessageText, must(json.Marshal([]string{"stdin", keys}))))
		},
		read: func() []byte { _, output := read(); return output }, // left as JSON, which spares it the client's time
	}
}

// BenchmarkTerminal compares the shell that lasts with the plain one, on Nomad.
func BenchmarkTerminal(b *testing.B) {
	for _, class := range []string{"gvisor", "runc"} {
		b.Run(class, func(b *testing.B) {
			hub := rig.OnNomad(b, strings.Replace(lab, rig.WebApp, fmt.Sprintf("runtime_class = %q", class), 1))
			ways := []func(*testing.B, *rig.Hub, *hubtest.Browser) terminal{plainTerminal, lastingTerminal}
			var prompts, echoes [2][]time.Duration
			for range rounds {
				for i, open := range ways {
					// It does not load the page, which would start the agent early.
					browser := hub.Browser()
					browser.Client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
						browser.Prefix = r.URL.Path
						return http.ErrUseLastResponse
					}
					browser.Login(hubtest.Key)
					browser.Do("GET", "/hub/progress", "")
					var shell terminal
					prompts[i] = append(prompts[i], timed(func() {
						shell = open(b, hub, browser)
						shell.await("$ ")
					}))
					for range 100 {
						echoes[i] = append(echoes[i], timed(func() {
							shell.send("x")
							shell.await("x")
						}))
					}
					hub.StopSandboxes()
				}
			}
			compare(b, "echo", median(echoes[1]), "plain-echo", median(echoes[0]))
			b.ReportMetric(median(prompts[1]), "prompt-ms")
			b.ReportMetric(median(prompts[0]), "plain-prompt-ms")
		})
	}
}

// BenchmarkCat runs both as local processes. It then takes the memory of the inner agent.
func BenchmarkCat(b *testing.B) {
	file := rig.WriteFile(b, "text", strings.Repeat(strings.Repeat("0123456789", 8)[1:]+"\n", 100_000_000/80))
	hub := rig.Local(b, "profile \"lab\" {}\nworkshop \"intro\" { profiles = [\"lab\"] }")
	browser := hub.Browser()
	browser.Login(hubtest.Key)
	browser.Await()
	var times [2][]time.Duration
	shells := []terminal{jupyterTerminal(b), lastingTerminal(b, hub, browser)}
	for range 3 {
		for i, shell := range shells {
			times[i] = append(times[i], timed(func() {
				shell.send("cat " + file + "; echo end$((1+1))\r")
				shell.await("end2")
			}))
		}
	}
	compare(b, "cat", median(times[1]), "jupyter", median(times[0]))
	shells[1].send("echo $PPID >" + file + "; echo told$((1+1))\r")
	shells[1].await("told2")
	agent := strings.TrimSpace(string(must(os.ReadFile(file))))
	b.ReportMetric(rig.MemoryMiB(agent, "VmHWM:"), "agent-peak-MiB")
	b.ReportMetric(rig.MemoryMiB(agent, "RssAnon:"), "agent-anonymous-MiB")
}
