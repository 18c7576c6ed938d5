package main

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/query"
	"github.com/sandhub/sandhub/internal/query/worker"
)

// inProcess is nil in a build without DuckDB.
var inProcess func(query.Settings) (query.Engine, error)

func newEngine(cfg *config.Config, settings query.Settings, log *slog.Logger) (query.Engine, error) {
	switch {
	case cfg.QueryRunner == "inprocess" && inProcess == nil:
		return nil, errors.New(`query_runner "inprocess" needs DuckDB, and this sandhub is built without it. Write "worker", or build one with make bin/sandhub-duckdb`)
	case cfg.QueryRunner == "inprocess", cfg.QueryRunner == "" && !cfg.Runner.Abilities().Isolates && inProcess != nil:
		return inProcess(settings)
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return worker.NewPool(filepath.Join(filepath.Dir(self), "sandhub-sql"), cfg.QueryPoolSize, settings, log), err
}
