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
		setUp += "LOAD " + literal(e.settings.Extension)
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
	} else if err := vet(tree); err != nil {
		return none, err
	}
	problems := db.addTables(ctx, req.Tables)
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

// addTables goes on past a table that is broken, which the query may not need.
func (db *database) addTables(ctx context.Context, tables []query.Table) (problems error) {
	for _, table := range tables {
		files := make([]string, len(table.Files))
		for i, file := range table.Files {
			files[i] = literal(file)
		}
		function := "read_parquet"
		if table.CSV {
			function = "read_csv"
		}
		err := errors.New(table.Problem)
		if table.Problem == "" {
			err = db.exec(ctx, fmt.Sprintf(`CREATE VIEW "%s" AS FROM %s([%s], union_by_name = true)`,
				strings.ReplaceAll(table.Name, `"`, `""`), function, strings.Join(files, ", ")))
		}
		if err != nil {
			text, _, _ := strings.Cut(err.Error(), "\n\nLINE 1:")
			problems = errors.Join(problems, fmt.Errorf("The table %q cannot be read: %s", table.Name, text))
		}
	}
	return problems
}
