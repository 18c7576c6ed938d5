// Package warehouse finds the tables in a folder or an object store, and lets an engine read them.
package warehouse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/query"
)

const (
	maxEntries = 100_000 // in the root, or in all the tables of one query
	maxTables  = 1000    // in one query
)

var errTooMany = &query.Refusal{Text: fmt.Sprintf("The warehouse has more than %d files for this query, or more than %d tables. Compact them, or name fewer.", maxEntries, maxTables)}

// unreadable is a listing's error that spoils one table, and not the others.
type unreadable struct{ error }

// A Warehouse is looked at anew for each query.
type Warehouse interface {
	// list returns paths from the root. Unless it is deep, folders end with a slash.
	list(ctx context.Context, folder string, deep bool) ([]string, error)

	// expose turns the tables' paths into those for an engine, under a root, until done is called.
	expose(tables []query.Table) (root string, done func())

	// Prepare fills in where an engine reads.
	Prepare(*query.Settings)

	Close()
}

var (
	dataFile = regexp.MustCompile(`(?i)\.(parquet|[ct]sv(\.gz|\.zst)?)$`)
	hidden   = regexp.MustCompile(`(^|/)(\.|_[^/=]*(/|$))`) // but not a partition such as _day=1

	// These formats keep files that hold deleted rows, and only their logs say which.
	tableLog = regexp.MustCompile(`(^|/)(_delta_log/|\.hoodie/|metadata/[^/]*\.metadata\.json$)`)

	listsTables = regexp.MustCompile(`(?i)\b(show|information_schema|duckdb_(tables|views|columns)|pg_catalog|sqlite_master)\b`)
)

// Open fills in a request's tables: those that its text may name. They can be read until done is called.
func Open(ctx context.Context, w Warehouse, req *query.Request) (done func(), err error) {
	entries, err := w.list(ctx, "", false)
	if err != nil {
		return nil, err
	}
	text := strings.ToLower(strings.ReplaceAll(req.SQL, `""`, `"`))
	req.Lists = listsTables.MatchString(req.SQL)
	sources := map[string][]string{} // by name in lower case, as DuckDB compares them
	for _, entry := range entries {
		if name := strings.ToLower(tableName(entry)); name != "" && (req.Lists || strings.Contains(text, name)) {
			sources[name] = append(sources[name], entry)
		}
	}
	files := 0
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		table, err := describe(ctx, w, sources[name])
		if files += len(table.Files); err != nil {
			return nil, err
		} else if files > maxEntries || len(sources) > maxTables {
			return nil, errTooMany
		} else if len(table.Files) > 0 || table.Problem != "" {
			req.Tables = append(req.Tables, table)
		}
	}
	req.Root, done = w.expose(req.Tables)
	return done, nil
}

// tableName is empty for what is no table.
func tableName(entry string) string {
	name, isFolder := strings.CutSuffix(entry, "/")
	if hidden.MatchString(entry) || (!isFolder && !dataFile.MatchString(name)) {
		return ""
	}
	return dataFile.ReplaceAllString(name, "")
}

func describe(ctx context.Context, w Warehouse, entries []string) (table query.Table, err error) {
	table.Name = tableName(entries[0])
	if len(entries) > 1 {
		table.Problem = fmt.Sprintf("%q all give that name. Rename or remove all but one.", entries)
		return table, nil
	}
	if strings.HasSuffix(entries[0], "/") {
		entries, err = w.list(ctx, entries[0], true)
		if problem, ok := errors.AsType[unreadable](err); ok {
			table.Problem = problem.Error()
			return table, nil
		} else if err != nil {
			return table, err
		}
	}
	if slices.ContainsFunc(entries, tableLog.MatchString) {
		table.Problem = "It is in Delta Lake, Iceberg or Hudi, whose files include deleted rows. Export it as plain Parquet."
		return table, nil
	}
	var parquet, csv []string
	for _, file := range entries {
		if hidden.MatchString(file) || !dataFile.MatchString(file) {
			continue
		} else if strings.HasSuffix(strings.ToLower(file), ".parquet") {
			parquet = append(parquet, file)
		} else {
			csv = append(csv, file)
		}
	}
	if table.Files, table.CSV = append(parquet, csv...), len(csv) > 0; table.CSV && len(parquet) > 0 {
		table.Problem = fmt.Sprintf("It has both Parquet and CSV files, such as %q. Keep one format.", csv[0])
	}
	return table, nil
}
