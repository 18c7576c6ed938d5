package sockets

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *config.Config { return must(config.Parse("hub.hcl", []byte(text))) }

func assigned(cfg *config.Config, files ...*os.File) *Sockets {
	s := adopt(files...)
	return must(s, s.Assign(cfg))
}

// passed is a socket as a service manager hands it over.
func passed(name string) (file *os.File, address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	original := must(listener.(*net.TCPListener).File())
	defer original.Close()
	return os.NewFile(uintptr(must(syscall.Dup(int(original.Fd())))), name), listener.Addr().String()
}

func TestSocketsGoByNameOrElseInOrder(t *testing.T) {
	for _, c := range []struct {
		names      [2]string
		mainIsLast bool
	}{
		{[2]string{"hub.socket", "hub.socket"}, false},
		{[2]string{"admin_listen", "listen"}, true},
		{[2]string{"admin_listen", "LISTEN_FD_4"}, true},
	} {
		cfg := parse(`admins = ["ada"]`)
		cfg.Secrets.AdminKey = "key"
		first, main := passed(c.names[0])
		second, admin := passed(c.names[1])
		if c.mainIsLast {
			main, admin = admin, main
		}
		s := assigned(cfg, first, second)
		for address, want := range map[string]string{cfg.Listen: main, cfg.AdminListen: admin} {
			listener := must(s.Listen(address))
			if _ = listener.Close(); listener.Addr().String() != want || address != want {
				t.Errorf("%v: %s is served on %s, want %s", c.names, address, listener.Addr(), want)
			}
		}
	}
}

func TestSocketsThatCannotServeAreRefused(t *testing.T) {
	spare, _ := passed("http_listen")
	for want, file := range map[string]*os.File{"has no use": spare, "not a TCP listener": must(os.Open(os.DevNull))} {
		if err := adopt(file).Assign(parse("")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheNextHubGetsAStoredSocketUnlessItFailsOrHasAnotherAddress(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n")
	t.Setenv("NOTIFY_SOCKET", path)
	manager := must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path}))
	defer manager.Close()
	hear := func() (string, []byte) {
		text, rights := make([]byte, 512), make([]byte, 64)
		n, m, _, _, _ := manager.ReadMsgUnix(text, rights)
		return string(text[:n]), rights[:m]
	}

	const address = "127.0.0.1:0"
	first := must(assigned(parse("")).Listen(address))
	_ = first.Close()
	message, rights := hear()
	name, isStore := strings.CutPrefix(message, "FDSTORE=1\nFDNAME=")
	if !isStore || strings.Contains(name, ":") {
		t.Fatalf("systemd heard %q", message)
	}
	fd := must(syscall.ParseUnixRights(&must(syscall.ParseSocketControlMessage(rights))[0]))[0]
	early := must(net.Dial("tcp", first.Addr().String()))
	defer early.Close()

	same := assigned(parse(`listen = "`+address+`"`), os.NewFile(uintptr(must(syscall.Dup(fd))), name))
	next := must(same.Listen(address))
	if _ = next.Close(); next.Addr().String() != first.Addr().String() {
		t.Errorf("the next hub listens on %s, and not on %s", next.Addr(), first.Addr())
	}

	for _, letGo := range []func(){same.Abandon, func() { assigned(parse(""), os.NewFile(uintptr(fd), name)) }} {
		letGo()
		if message, _ := hear(); message != "FDSTOREREMOVE=1\nFDNAME="+name {
			t.Errorf("systemd heard %q", message)
		}
	}
}
