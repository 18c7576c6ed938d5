package agent

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/inner/archive"
)

// atPath finds the folder that a call's path cannot leave.
func (a *Agent) atPath(c *call, do func(c *call, root *os.Root, name string) error) error {
	top, name := a.WorkDir, path.Clean(string(c.Path))
	if path.IsAbs(name) {
		top, name = "/", cmp.Or(resolve(name)[1:], ".")
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	return do(c, root, name)
}

// resolve follows the links in as much of a path as exists, since an os.Root follows no absolute one.
func resolve(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return path.Join(resolve(path.Dir(name)), path.Base(name))
}

func entryOf(name string, info fs.FileInfo) inner.Entry {
	const latest = 1 << 37 // JSON has no year after 9999
	modified := time.Unix(min(max(info.ModTime().Unix(), 0), latest), 0).UTC()
	return inner.Entry{Name: []byte(name), Mode: info.Mode(), Size: info.Size(), Modified: modified}
}

func stat(c *call, root *os.Root, name string) error {
	info, err := root.Stat(name)
	if err != nil {
		return err
	}
	return c.reply(inner.Reply{Entries: []inner.Entry{entryOf(path.Base(name), info)}})
}

func list(c *call, root *os.Root, name string) error {
	dir, err := archive.OpenFolder(root, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer file.Close()
	names, err := file.Readdirnames(inner.MaxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	reply := inner.Reply{More: len(names) > inner.MaxEntries}
	for _, entry := range names[:min(len(names), inner.MaxEntries)] {
		info, err := dir.Lstat(entry)
		if err != nil {
			continue // it has gone
		}
		if info.Mode().Type() == fs.ModeSymlink {
			if target, err := root.Stat(path.Join(name, entry)); err == nil {
				info = target
			}
		}
		reply.Entries = append(reply.Entries, entryOf(entry, info))
	}
	return c.reply(reply)
}

func read(c *call, root *os.Root, name string) error {
	file, info, err := archive.Open(root, name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := c.reply(inner.Reply{Size: info.Size()}); err != nil {
		return err
	}
	if n, err := io.CopyBuffer(&c.Frames, io.LimitReader(file, info.Size()), make([]byte, inner.MaxData)); err != nil {
		return err
	} else if n < info.Size() {
		return &fs.PathError{Op: "read", Path: name, Err: errors.New("it shrank while it was read")}
	}
	return c.reply(inner.Reply{})
}

func write(c *call, root *os.Root, name string) error {
	mode := fs.FileMode(0o644)
	switch old, err := root.Stat(name); {
	case err != nil:
	case old.IsDir():
		return &inner.Error{Kind: inner.Refused, Text: name + " is a folder"}
	case !c.Replace:
		return &fs.PathError{Op: "write", Path: name, Err: fs.ErrExist}
	default:
		mode = old.Mode().Perm()
	}
	return c.receiveStream(func(content io.Reader) error { return archive.Write(root, name, content, mode) })
}

func unpack(c *call, root *os.Root, name string) error {
	if err := root.MkdirAll(name, 0o755); err != nil {
		return err
	}
	dir, err := archive.OpenFolder(root, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return c.receiveStream(func(content io.Reader) error { return archive.Unpack(dir, content) })
}

func (c *call) receiveStream(use func(io.Reader) error) error {
	if err := c.reply(inner.Reply{}); err != nil {
		return err
	}
	stream := &inner.Stream{Frames: &c.Frames}
	err := use(stream)
	if err != nil {
		_ = c.reply(inner.Reply{Error: describe(err)})
	}
	// To close with bytes unread would reset the connection, and lose the reply.
	if _, cut := io.Copy(io.Discard, stream); err != nil || cut != nil {
		return nil
	}
	return c.reply(inner.Reply{})
}

func remove(c *call, root *os.Root, name string) error {
	if name == "." || strings.HasPrefix(string(c.Path), "/") {
		return errors.New("only what is inside the working folder can be removed")
	}
	if _, err := root.Lstat(name); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	return c.reply(inner.Reply{})
}

func pack(c *call, root *os.Root, name string) error {
	size, err := archive.Measure(root, name, c.Packing)
	if err != nil {
		return err
	}
	if err := c.reply(inner.Reply{Size: size}); err != nil {
		return err
	}
	out := bufio.NewWriterSize(&c.Frames, inner.MaxData)
	lacking, err := archive.Pack(out, root, name, c.Packing)
	if err = errors.Join(err, out.Flush()); err != nil {
		return err
	}
	return c.reply(inner.Reply{Lacking: lacking})
}
