// Package confine has the kernel hold a worker to its warehouse, whatever its SQL manages to do.
package confine

import (
	"errors"
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"

	"github.com/sandhub/sandhub/internal/query"
)

// ErrUnsupported is for a system without Landlock.
var ErrUnsupported = errors.New("this system cannot confine a query worker, which takes Linux 5.13 with Landlock among its security modules")

// Self leaves this process unable to write any file, or to read one but the
// warehouse's. From Linux 6.7 it can also connect to no port but the hub's relay.
func Self(settings query.Settings) error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // to be killed before the hub
	// DuckDB looks up the machine's size for each database.
	rules := []landlock.Rule{landlock.RODirs("/sys/fs/cgroup").IgnoreIfMissing(), landlock.ROFiles("/proc/self/cgroup").IgnoreIfMissing()}
	if settings.Port != 0 {
		rules = append(rules, landlock.ROFiles(settings.Extension), landlock.ConnectTCP(settings.Port))
	} else {
		rules = append(rules, landlock.RODirs(settings.Folder))
	}
	if err := landlock.V6.BestEffort().Restrict(rules...); err != nil {
		return fmt.Errorf("confining the worker: %w", err)
	}
	// "Best effort" may be none.
	if root, err := os.Open("/"); err == nil {
		return errors.Join(ErrUnsupported, root.Close())
	}
	return nil
}
