//go:build duckdb_arrow

package main

import (
	"github.com/sandhub/sandhub/internal/query"
	"github.com/sandhub/sandhub/internal/query/duck"
)

func init() {
	inProcess = func(settings query.Settings) (query.Engine, error) { return duck.New(settings) }
}
