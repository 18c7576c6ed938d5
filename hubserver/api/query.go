package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// ArrowStream is the media type of a result in Arrow.
const ArrowStream = "application/vnd.apache.arrow.stream"

// Query is one statement that reads the warehouse.
type Query struct {
	SQL      string `json:"sql" doc:"At most 60 KiB."`
	Format   string `json:"format,omitempty" enum:"json,arrow" doc:"Default: as the Accept header says, or json."`
	MaxRows  int64  `json:"maxRows,omitempty" doc:"It can lower the hub's limit."`
	Notebook string `json:"notebook,omitempty" doc:"Records the query there."`
	Cell     string `json:"cell,omitempty"`
}

// QueryRecord is what became of a query.
type QueryRecord struct {
	ID        string    `json:"id"`
	At        time.Time `json:"at"`
	User      string    `json:"user"`
	Notebook  string    `json:"notebook,omitempty"`
	Cell      string    `json:"cell,omitempty"`
	Job       string    `json:"job,omitempty"`
	Statement string    `json:"statement"`
	Duration  float64   `json:"duration" doc:"Seconds."`
	RowCount  int64     `json:"rowCount"`
	Truncated bool      `json:"truncated" doc:"The result was cut at a limit."`
	Error     *string   `json:"error" doc:"If it is set in a result, the rows are incomplete."`
}

// QueryResult is a result in JSON.
type QueryResult struct {
	Columns []QueryColumn       `json:"columns"`
	Rows    [][]json.RawMessage `json:"rows"`
	QueryRecord
}

// QueryColumn has Arrow's name for its type.
type QueryColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// StorageCredential tells of the one that a sandbox has for the warehouse.
type StorageCredential struct {
	ExpiresAt *time.Time `json:"expiresAt" doc:"Null if it has never had one."`
	Error     string     `json:"error,omitempty" doc:"Why the last try to give it one failed."`
}

// Query runs SQL, and holds the whole result in memory.
func (c *Client) Query(ctx context.Context, q Query) (QueryResult, error) {
	q.Format = "json"
	result, err := call[QueryResult](ctx, c, http.MethodPost, "compute/query", q)
	if err == nil && result.Error != nil {
		err = errors.New(*result.Error)
	}
	return result, err
}

// NotebookQueries lists a notebook's latest queries, newest first.
func (c *Client) NotebookQueries(ctx context.Context, id string) ([]QueryRecord, error) {
	list, err := call[List[QueryRecord]](ctx, c, http.MethodGet, notebookPath(id)+"/queries", nil)
	return list.Items, err
}

// RenewCredential replaces a sandbox's credential for the warehouse now.
func (c *Client) RenewCredential(ctx context.Context, id string) (Sandbox, error) {
	return call[Sandbox](ctx, c, http.MethodPost, "sandboxes/"+url.PathEscape(id)+"/credential", nil)
}
