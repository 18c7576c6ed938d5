//go:build duckdb_arrow

// Command sandhub-sql runs SQL for a hub, which starts it.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/sandhub/sandhub/internal/query"
	"github.com/sandhub/sandhub/internal/query/confine"
	"github.com/sandhub/sandhub/internal/query/duck"
	"github.com/sandhub/sandhub/internal/query/worker"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == "duckdb-version" {
		fmt.Println(mapping.LibraryVersion())
		return
	}
	if len(os.Args) == 3 && os.Args[1] == "check-extension" {
		// Loading it has DuckDB verify its signature.
		if _, err := duck.New(query.Settings{Port: 1, Extension: os.Args[2], MemoryBytes: 64 << 20}); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	worker.Serve(func(settings query.Settings) (query.Engine, error) {
		engine, err := duck.New(settings) // first, so that the extension finds its libraries
		if err != nil {
			return nil, err
		}
		if err := confine.Self(settings); err != nil && (!settings.Unconfined || !errors.Is(err, confine.ErrUnsupported)) {
			return nil, err
		}
		return engine, nil
	})
}
