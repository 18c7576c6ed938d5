//go:build duckdb_arrow

package duck

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/query"
)

// Some table functions write, change settings, or run SQL from a string, even
// in a SELECT and under DuckDB's lock. So only these are allowed.
var tableFunctions = strings.Fields(`
	range generate_series unnest repeat repeat_row json_each json_tree glob
	read_parquet parquet_scan parquet_metadata parquet_schema parquet_file_metadata read_csv read_csv_auto read_json read_json_auto
	duckdb_columns duckdb_functions duckdb_keywords duckdb_tables duckdb_types duckdb_views pg_timezone_names`)

// These bind SQL from a string, or write.
var refusedFunctions = []string{"json_serialize_plan", "write_log"}

func refuse(format string, args ...any) error {
	return &query.Refusal{Text: fmt.Sprintf(format, args...)}
}

// vet reads the tree that DuckDB's own parser made, which it gives for SELECT alone.
// It adds the tables that the statement names to named, in lower case.
func vet(tree string, named map[string]bool) error {
	var parsed struct {
		Error      bool
		Kind       string `json:"error_type"`
		Message    string `json:"error_message"`
		Statements []any  // of any shape that a release of DuckDB has
	}
	switch err := json.Unmarshal([]byte(tree), &parsed); {
	case err != nil:
		return refuse("The query cannot be checked: %v.", err)
	case parsed.Error && parsed.Kind == "parser":
		return refuse("Parser Error: %s", parsed.Message)
	case parsed.Error || len(parsed.Statements) != 1:
		return refuse("Only one statement that reads can be run, such as SELECT, DESCRIBE or SHOW TABLES. A PIVOT must list its values with IN.")
	}
	return vetNode(parsed.Statements, named)
}

func vetNode(node any, named map[string]bool) (err error) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			if err = vetNode(child, named); err != nil {
				break
			}
		}
	case map[string]any:
		if table, ok := node["table_name"].(string); ok {
			named[strings.ToLower(table)] = true
		}
		name := functionName(node)
		if node["type"] == "TABLE_FUNCTION" {
			if name = functionName(node["function"]); !slices.Contains(tableFunctions, name) {
				return refuse("The table function %.80q is not allowed.", name)
			}
		} else if slices.Contains(refusedFunctions, name) {
			return refuse("The function %.80q is not allowed.", name)
		}
		for _, child := range node {
			if err = vetNode(child, named); err != nil {
				break
			}
		}
	}
	return err
}

func functionName(node any) string {
	members, _ := node.(map[string]any)
	name, _ := members["function_name"].(string)
	return strings.ToLower(name)
}
