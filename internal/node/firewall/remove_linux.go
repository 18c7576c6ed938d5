package firewall

import (
	"errors"

	"github.com/google/nftables"
)

// Remove deletes both tables, and what Shape has left. No sandbox may be left, nor an agent to restore them.
func Remove() error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	for _, table := range []*nftables.Table{frames, packets} {
		conn.AddTable(table) // so that there is one to delete
		conn.DelTable(table)
	}
	return errors.Join(conn.Flush(), sweepDetours())
}
