//go:build duckdb_arrow

// Package duck is the [query.Engine] that DuckDB runs. It needs cgo.
package duck

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sandhub/sandhub/internal/query"
)

// An Engine gives each query a database that no other has used or will use.
type Engine struct {
	settings query.Settings
	next     chan *database // opened ahead of time
	tidying  sync.WaitGroup
}

// httpfs copies AWS's variables into these settings, which any query can read.
// Inside the hub, they are the hub's own keys.
var fromEnvironment = []string{"s3_access_key_id", "s3_secret_access_key", "s3_session_token", "s3_endpoint", "s3_kms_key_id"}

type database struct {
	connector *duckdb.Connector
	conn      *duckdb.Conn
}

// New fails if no query could run, as for want of the extension.
func New(settings query.Settings) (*Engine, error) {
	e := &Engine{settings: settings, next: make(chan *database, 1)}
	db, err := e.open()
	if err != nil {
		return nil, err
	}
	e.next <- db
	return e, nil
}

func (e *Engine) open() (*database, error) {
	connector, err := duckdb.NewConnector("?"+url.Values{
		"memory_limit":                 {fmt.Sprint(e.settings.MemoryBytes, "B")},
		"threads":                      {strconv.Itoa(runtime.GOMAXPROCS(0))},
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"allow_community_extensions":   {"false"},
		"allow_unsigned_extensions":    {strconv.FormatBool(e.settings.Unsigned)},
	}.Encode(), nil)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(context.Background())
	if err != nil {
		return nil, errors.Join(err, connector.Close())
	}
	db := &database{connector, conn.(*duckdb.Conn)}
	// A folder for spills would be open to queries.
	setUp := "SET temp_directory = ''; SET allow_persistent_secrets = false; SET TimeZone = 'UTC';"
	if e.settings.Port != 0 {
		setUp += "LOAD " + literal(e.settings.Extension) + ";"
		for _, name := range fromEnvironment {
			setUp += "SET GLOBAL " + name + " = '';"
		}
	}
	if err := db.exec(context.Background(), setUp); err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (db *database) close() { _, _ = db.conn.Close(), db.connector.Close() }

func (db *database) exec(ctx context.Context, statements string) error {
	_, err := db.conn.ExecContext(ctx, statements, nil)
	return err
}

func (db *database) text(ctx context.Context, statement string) (string, error) {
	rows, err := db.conn.QueryContext(ctx, statement, nil)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	row := make([]driver.Value, 1)
	err = rows.Next(row)
	text, _ := row[0].(string)
	return text, err
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Run implements [query.Engine].
func (e *Engine) Run(ctx context.Context, req query.Request, out io.Writer) (summary query.Summary, err error) {
	var db *database
	select {
	case db = <-e.next:
	default:
		if db, err = e.open(); err != nil {
			return summary, err
		}
	}
	defer e.tidying.Go(func() { e.replace(db) })
	summary, err = db.run(ctx, req, out)
	if failure, ok := errors.AsType[*duckdb.Error](err); ok && ctx.Err() == nil {
		text, _, _ := strings.Cut(failure.Msg, "\n\nLINE 1: SELECT * FROM query(") // that is not the caller's text
		if failure.Type == duckdb.ErrorTypeOutOfMemory {
			return summary, query.OutOfMemory(e.settings.MemoryBytes)
		}
		if failure.Type == duckdb.ErrorTypePermission || strings.HasPrefix(text, "Catalog Error: Table with name") {
			text, _, _ = strings.Cut(text, "\nDid you mean") // which knows only DuckDB's own tables
			text += "\nA table is named for its file or folder, without the ending. SHOW TABLES lists them."
		}
		err = &query.Refusal{Text: text}
	}
	if refusal, ok := errors.AsType[*query.Refusal](err); ok {
		refusal.Text = strings.ReplaceAll(refusal.Text, req.Root, "")
	}
	return summary, err
}

func (e *Engine) replace(used *database) {
	used.close()
	if db, err := e.open(); err == nil {
		select {
		case e.next <- db:
		default:
			db.close()
		}
	}
}

// Close implements [query.Engine].
func (e *Engine) Close() {
	e.tidying.Wait()
	if len(e.next) > 0 {
		(<-e.next).close()
	}
}

func (db *database) run(ctx context.Context, req query.Request, out io.Writer) (none query.Summary, err error) {
	if err := db.exec(ctx, "SET allowed_directories = ["+literal(req.Root)+"]; SET enable_external_access = false; SET lock_configuration = true"); err != nil {
		return none, err
	}
	tree, err := db.text(ctx, "SELECT json_serialize_sql("+literal(req.SQL)+", skip_null := true, skip_empty := true, skip_default := true)::VARCHAR")
	if err != nil {
		return none, err
	}
	named := map[string]bool{}
	if err := vet(tree, named); err != nil {
		return none, err
	}
	problems := db.addTables(ctx, req, named)
	reader, _ := duckdb.NewArrowFromConn(db.conn)
	// As a value, the caller's text cannot close the statement around it.
	result, err := reader.QueryContext(ctx, fmt.Sprintf("SELECT * FROM query(%s) LIMIT %d", literal(req.SQL), req.MaxRows+1))
	if failure, ok := errors.AsType[*duckdb.Error](err); ok && failure.Type == duckdb.ErrorTypeCatalog && problems != nil {
		return none, &query.Refusal{Text: problems.Error()}
	} else if err != nil {
		return none, err
	}
	defer result.Release()
	return write(result, req, out)
}

// addTables goes on past a table that is broken, since the name may be a CTE's.
// It returns the problems of those that the query names.
func (db *database) addTables(ctx context.Context, req query.Request, named map[string]bool) (problems error) {
	for _, table := range req.Tables {
		needed := named[strings.ToLower(table.Name)]
		if !needed && !req.Lists {
			continue
		}
		err := errors.New(table.Problem)
		if table.Problem == "" {
			err = db.exec(ctx, fmt.Sprintf(`CREATE VIEW "%s" AS FROM %s`, strings.ReplaceAll(table.Name, `"`, `""`), source(table, needed)))
		}
		if err != nil && needed {
			text, _, _ := strings.Cut(err.Error(), "\n\nLINE 1:")
			problems = errors.Join(problems, fmt.Errorf("The table %q cannot be read: %s", table.Name, text))
		}
	}
	return problems
}

func source(table query.Table, needed bool) string {
	files := make([]string, len(table.Files))
	for i, file := range table.Files {
		files[i] = literal(file)
	}
	arguments := "[" + strings.Join(files, ", ") + "], union_by_name = true"
	if !table.CSV {
		return "read_parquet(" + arguments + ")"
	}
	if needed {
		// A fraction that comes after the sample, in a column of integers, is rounded.
		arguments += ", sample_size = 1000000"
	}
	// Left to guess, DuckDB drops lines that start with "#", and all before a last one that is too long.
	return "read_csv(" + arguments + ", comment = '', skip = 0)"
}
