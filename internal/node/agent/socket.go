package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
)

// listen opens the agent's socket. Its mode is all the authentication there is:
// whoever can open it can enter every sandbox on the node.
func listen(ctx context.Context, path, group string) (net.Listener, error) {
	gid, mode := -1, fs.FileMode(0o600)
	if group != "" {
		var err error
		if gid, err = groupID(group); err != nil {
			return nil, fmt.Errorf("node: socket_group %q must be a group that the hub's user is in: %w", group, err)
		}
		mode = 0o660
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("another node agent listens on %s: stop it, or choose another socket", path)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("%s exists and is not a socket: remove it, or choose another socket", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}

	// It is made in a private folder, so that nobody connects before the mode is set.
	private, err := os.MkdirTemp(filepath.Dir(path), "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(private)
	draft := filepath.Join(private, "s")
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", draft)
	if err != nil {
		return nil, fmt.Errorf("listening on %s: %w", path, err)
	}
	if err = errors.Join(os.Chown(draft, -1, gid), os.Chmod(draft, mode)); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// groupID takes a number too, since a container may have no names.
func groupID(group string) (int, error) {
	if number, ok := parseID(group); ok {
		return number, nil
	}
	found, err := user.LookupGroup(group)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(found.Gid)
}
