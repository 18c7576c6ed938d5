package agent

import (
	"os"
	"path/filepath"

	"github.com/sandhub/sandhub/internal/inner/program"
	"github.com/sandhub/sandhub/internal/node/orders"
)

// installInner puts the inner agent where sandboxes have it mounted from.
func installInner() error {
	if !program.IsCarried() {
		if err := checkStatic(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(orders.InnerSource), 0o700); err != nil {
		return err
	}
	return program.Install(orders.InnerSource)
}
