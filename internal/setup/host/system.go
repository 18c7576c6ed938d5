package host

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// run returns a program's output without outer spaces.
func run(ctx context.Context, name string, args ...string) (string, error) {
	program := name
	if !filepath.IsAbs(name) {
		program = cmp.Or(find(name), name)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Args[0] = name
	cmd.Env = []string{"PATH=" + searchPath, "DEBIAN_FRONTEND=noninteractive", "LC_ALL=C", "CHECKPOINT_DISABLE=1"}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		said := strings.TrimSpace(string(out) + stderr.String())
		err = fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, said[max(0, len(said)-1500):])
	}
	return strings.TrimSpace(string(out)), err
}

const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var programDirs = filepath.SplitList(searchPath)

// find does not use $PATH, which differs between a login, su and sudo.
func find(program string) string {
	for _, dir := range programDirs {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	return ""
}

// runAll stops at the first command that fails.
func runAll(ctx context.Context, commands ...[]string) error {
	for _, command := range commands {
		if _, err := run(ctx, command[0], command[1:]...); err != nil {
			return err
		}
	}
	return nil
}

func succeeds(ctx context.Context, name string, args ...string) bool {
	_, err := run(ctx, name, args...)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// await tries until it succeeds, and otherwise returns the last error.
func await(ctx context.Context, limit time.Duration, try func() error) error {
	for deadline := time.Now().Add(limit); ; {
		err := try()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(300 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

// A file is owned by root, and by the hub's group if that is to read it.
type file struct {
	path    string
	content []byte
	mode    fs.FileMode
	forHub  bool
}

func (f file) group() int {
	if group, err := user.LookupGroup(hubUser); err == nil && f.forHub {
		id, _ := strconv.Atoi(group.Gid)
		return id
	}
	return 0
}

func (f file) isWritten() bool {
	info, err := os.Stat(f.path)
	content, _ := os.ReadFile(f.path)
	return err == nil && info.Mode().Perm() == f.mode && int(info.Sys().(*syscall.Stat_t).Gid) == f.group() && bytes.Equal(content, f.content)
}

func (f file) write() error { return f.writeFrom(bytes.NewReader(f.content)) }

// writeFrom replaces the file at once, even if it is a program that runs.
func (f file) writeFrom(content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(f.path), ".sandhub-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	_, err = io.Copy(partial, content)
	if err = errors.Join(err, partial.Chown(0, f.group()), partial.Chmod(f.mode), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), f.path)
}

// filesStep makes the files only when it needs them, since they may depend on earlier steps.
func filesStep(name string, files func() ([]file, error)) step {
	return step{
		name: name,
		done: func(context.Context) bool {
			all, err := files()
			for _, f := range all {
				if !f.isWritten() {
					return false
				}
			}
			return err == nil
		},
		changes: func(context.Context) (paths []string) {
			all, _ := files()
			for _, f := range all {
				if !f.isWritten() {
					paths = append(paths, f.path)
				}
			}
			return paths
		},
		apply: func(context.Context) error {
			all, err := files()
			for _, f := range all {
				if err == nil && !f.isWritten() {
					err = f.write()
				}
			}
			return err
		},
	}
}

// fileDigest returns a file's SHA-256, or "" if it cannot be read.
func fileDigest(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func copyStep(name, program, to string) step {
	return step{
		name: name, changes: changing(to),
		done: func(context.Context) bool { return exists(to) && fileDigest(program) == fileDigest(to) },
		apply: func(context.Context) error {
			f, err := os.Open(program)
			if err != nil {
				return err
			}
			defer f.Close()
			return file{path: to, mode: 0o755}.writeFrom(f)
		},
	}
}
