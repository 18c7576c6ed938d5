// Command app is the trivial app of the benchmarks. It answers anything with
// "hello", and echoes a websocket. It listens on the address that it is given,
// or else where JupyterHub says. With a query, it is a hostile participant's.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/coder/websocket"
)

func main() {
	address, _, _ := strings.Cut(strings.TrimPrefix(os.Getenv("JUPYTERHUB_SERVICE_URL"), "http://"), "/")
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	log.Fatal(http.ListenAndServe(address, http.HandlerFunc(answer)))
}

func answer(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery != "" {
		misbehave(w, r)
		return
	} else if r.Header.Get("Upgrade") == "" {
		_, _ = io.WriteString(w, "hello")
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	for {
		kind, message, err := conn.Read(r.Context())
		if err != nil || conn.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}
