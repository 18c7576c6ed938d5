package main

import (
	"fmt"
	"io"
	"net/http"
)

func misbehave(w http.ResponseWriter, r *http.Request) {
	conn, out, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = out.WriteString("HTTP/1.1 200 OK\n")
	switch r.URL.RawQuery {
	case "headers":
		for i := range 36000 {
			_, _ = fmt.Fprintf(out, "%x:\n", i)
		}
		_ = out.Flush()
		_, _ = io.Copy(io.Discard, conn)
	case "endless":
		_, _ = out.WriteString("\n")
		for block := make([]byte, 64<<10); err == nil; {
			_, err = out.Write(block)
		}
	}
}
