package wrapper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// mountSmallOverlay shows lower at target, with room for 1 MiB of changes, which are kept in memory.
func mountSmallOverlay(lower, scratch, target string) error {
	if err := errors.Join(os.MkdirAll(scratch, 0o700), os.MkdirAll(target, 0o755)); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", scratch, "tmpfs", 0, "size=1m,nr_inodes=1024"); err != nil {
		return err
	}
	upper, work := filepath.Join(scratch, "upper"), filepath.Join(scratch, "work")
	err := errors.Join(os.Mkdir(upper, 0o755), os.Chmod(upper, 0o755), os.Mkdir(work, 0o700)) // whatever the umask
	if err == nil {
		escape := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`).Replace
		err = unix.Mount("overlay", target, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", escape(lower), escape(upper), escape(work)))
	}
	return errors.Join(err, unix.Unmount(scratch, unix.MNT_DETACH)) // the overlay holds on to it
}
