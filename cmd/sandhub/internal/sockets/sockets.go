// Package sockets lets a hub's listeners outlive it, so that nobody is refused while it
// restarts. It takes them from a service manager, and leaves with systemd those that it opens.
package sockets

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/sandhub/sandhub/internal/config"
)

// storedPrefix, with an address, names a socket that a hub left in systemd's store.
const storedPrefix = "sandhub-stored-"

func storedName(address string) string { return storedPrefix + url.QueryEscape(address) }

// Sockets are the listeners that the hub was given.
type Sockets struct {
	files     []*os.File
	stored    []string                // the names under which systemd has some
	given     map[string]net.Listener // by address
	discarded bool                    // systemd may not yet have closed one that is no longer wanted
}

// Inherit takes what LISTEN_FDS passes on.
func Inherit() *Sockets { return adopt(activation.Files(true)...) }

func adopt(files ...*os.File) *Sockets {
	s := &Sockets{files: files, given: map[string]net.Listener{}}
	for _, file := range files {
		if strings.HasPrefix(file.Name(), storedPrefix) {
			s.stored = append(s.stored, file.Name())
		}
	}
	return s
}

// Abandon is for a hub that has failed, as the next may. People are then refused, and not left waiting.
func (s *Sockets) Abandon() {
	for _, name := range s.stored {
		unstore(name)
	}
}

func unstore(name string) { _, _ = daemon.SdNotify(false, "FDSTOREREMOVE=1\nFDNAME="+name) }

// Assign has a socket from a socket unit take the place of an address in the config:
// the one that it is named for, or else the next in the order of [config.Config.Listeners].
func (s *Sockets) Assign(cfg *config.Config) error {
	named, unnamed := map[string]net.Listener{}, []net.Listener{}
	for _, file := range s.files {
		name := file.Name()
		listener, err := net.FileListener(file)
		_ = file.Close()
		if _, isTCP := listener.(*net.TCPListener); err != nil || !isTCP {
			return fmt.Errorf("the socket %s from the service manager is not a TCP listener. Give it ListenStream with a port, and no Accept=yes", name)
		}
		if strings.HasPrefix(name, storedPrefix) || name == config.ListenKey || name == config.AdminListenKey || name == config.HTTPListenKey {
			if named[name] != nil {
				return fmt.Errorf("the service manager passed two sockets named %s. Give each a socket unit of its own", name)
			}
			named[name] = listener
		} else {
			unnamed = append(unnamed, listener)
		}
	}

	for _, wanted := range cfg.Listeners() {
		listener := named[wanted.Key]
		if delete(named, wanted.Key); listener == nil && len(unnamed) > 0 {
			listener, unnamed = unnamed[0], unnamed[1:]
		}
		if listener != nil {
			*wanted.Address = listener.Addr().String()
		} else {
			listener = named[storedName(*wanted.Address)]
			delete(named, storedName(*wanted.Address))
		}
		s.given[*wanted.Address] = listener
	}
	for name, listener := range named {
		if strings.HasPrefix(name, storedPrefix) {
			_ = listener.Close()
			unstore(name)
			s.discarded = true
		} else {
			unnamed = append(unnamed, listener)
		}
	}
	if len(unnamed) > 0 {
		return fmt.Errorf("the service manager passed a socket on %s, for which the config has no use. Remove it, or add admin_listen or http_listen", unnamed[0].Addr())
	}
	return nil
}

// Listen returns the listener for one of the config's addresses.
func (s *Sockets) Listen(address string) (net.Listener, error) {
	if given := s.given[address]; given != nil {
		return given, nil
	}
	listener, err := net.Listen("tcp", address)
	for tries := 50; s.discarded && errors.Is(err, syscall.EADDRINUSE) && tries > 0; tries-- {
		time.Sleep(100 * time.Millisecond)
		listener, err = net.Listen("tcp", address)
	}
	if err != nil {
		return nil, err
	}
	if err := store(listener.(*net.TCPListener), storedName(address)); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("leaving the socket on %s with systemd: %w", address, err)
	}
	s.stored = append(s.stored, storedName(address))
	return listener, nil
}

// store is by hand, since go-systemd sends no descriptors. A unit without FileDescriptorStoreMax drops them.
func store(listener *net.TCPListener, name string) error {
	manager := os.Getenv("NOTIFY_SOCKET")
	if manager == "" {
		return nil
	}
	sender, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Net: "unixgram"})
	if err != nil {
		return err
	}
	defer sender.Close()
	raw, err := listener.SyscallConn()
	if err != nil {
		return err
	}
	var sending error
	err = raw.Control(func(fd uintptr) {
		_, _, sending = sender.WriteMsgUnix([]byte("FDSTORE=1\nFDNAME="+name), syscall.UnixRights(int(fd)), &net.UnixAddr{Name: manager, Net: "unixgram"})
	})
	return errors.Join(err, sending)
}

// Ready tells the service manager, if there is one, that the hub serves.
func Ready() { _, _ = daemon.SdNotify(false, daemon.SdNotifyReady) }
