package hubserver

import (
	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/hubserver/internal/queries"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/hubserver/internal/warehouse"
	"github.com/sandhub/sandhub/internal/query"
)

// openData returns the two ways to the warehouse. The broker is nil unless credentials are vended.
func openData(opts Options, db *store.Store) (sql *queries.Service, broker cloud.Store, err error) {
	cfg := opts.Config
	sql = &queries.Service{Config: &cfg.Data, Store: db, Log: opts.Log}
	switch {
	case cfg.InCloud():
		bucket := cloud.New(&cfg.Data)
		if cfg.VendCredentials {
			broker = bucket
		}
		sql.Warehouse, err = warehouse.InStore(bucket, cfg.WarehousePrefix)
	case cfg.HasWarehouse():
		sql.Warehouse, err = warehouse.OnDisk(cfg.WarehouseFolder, cfg.DataDir)
	}
	if sql.Warehouse == nil {
		return sql, nil, err
	}
	settings := query.Settings{
		Extension: cfg.QueryExtension, Unsigned: cfg.QueryAllowUnsigned, MemoryBytes: cfg.QueryMemoryBytes, Unconfined: !cfg.Runner.Abilities().Isolates,
	}
	sql.Warehouse.Prepare(&settings)
	if sql.Engine, err = opts.NewEngine(settings); err != nil {
		sql.Warehouse.Close()
	}
	return sql, broker, err
}
