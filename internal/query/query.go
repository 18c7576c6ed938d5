// Package query is what the hub asks of whatever runs SQL for it.
package query

import (
	"context"
	"fmt"
	"io"
)

// An Engine runs hostile SQL.
type Engine interface {
	// Run streams a result to out. In JSON that is an object's beginning, up to
	// its last row, and each write ends with a whole row.
	Run(ctx context.Context, req Request, out io.Writer) (Summary, error)

	Close()
}

// Settings are the same for all of an engine's queries. They hold no secret.
type Settings struct {
	Folder string // the warehouse, if it is on disk
	Port   uint16 // otherwise, where the hub relays it on loopback

	Extension string // the path of DuckDB's httpfs, which a Port needs
	Unsigned  bool   // it is not DuckDB's own build

	MemoryBytes int64
	Unconfined  bool // a worker may run on a system that cannot confine it
}

// A Request is one query.
type Request struct {
	SQL    string
	Root   string // ends with a slash; nothing else can be read
	Tables []Table
	Lists  bool // it may list the Tables, and so needs those that it does not name
	Arrow  bool // or else JSON

	MaxRows, MaxBytes int64
}

// A Table is files of one format, each under the Root.
type Table struct {
	Name    string
	CSV     bool // or else Parquet
	Files   []string
	Problem string // why it cannot be used
}

// A Summary tells of the rows that were written, even if the query then failed.
type Summary struct {
	Rows      int64
	Truncated bool
}

// A Refusal is the query's own fault.
type Refusal struct {
	Text        string
	OutOfMemory bool
}

func (r *Refusal) Error() string { return r.Text }

// OutOfMemory refuses a query that needed more than an engine has.
func OutOfMemory(limit int64) *Refusal {
	return &Refusal{OutOfMemory: true, Text: fmt.Sprintf("The query ran out of memory: query_memory is %d MiB. Filter or aggregate earlier.", limit>>20)}
}
