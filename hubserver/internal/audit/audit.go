// Package audit records the changes that admins and the API make.
package audit

import (
	"log/slog"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// An Actor is who makes changes, and from where.
type Actor struct {
	Name    string
	Address string
}

// A Log writes to the database and to the hub's log.
type Log struct {
	Store *store.Store
	Log   *slog.Logger
}

// Record notes a change that was made. If the database cannot take it, it is
// still in the hub's log.
func (l Log) Record(by Actor, action, target, detail string) {
	l.Log.Info("audit", "actor", by.Name, "address", by.Address, "action", action, "target", target, "detail", detail)
	entry := api.AuditEntry{At: time.Now(), Actor: by.Name, Address: by.Address, Action: action, Target: target, Detail: detail}
	if err := l.Store.AddAuditEntry(entry); err != nil {
		l.Log.Error("could not write the audit log", "error", err)
	}
}

// LockAction names the locking or unlocking of a workshop.
func LockAction(locked bool) string {
	if locked {
		return "lock workshop"
	}
	return "unlock workshop"
}
