package agent

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandhub/sandhub/internal/inner"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveAgent returns its client and its working folder.
func serveAgent(t *testing.T) (inner.Client, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	dir := t.TempDir()
	a := &Agent{Token: "token", WorkDir: dir, Mark: inner.MarkVariable + "=" + dir}
	a.Env = []string{a.Mark, "PATH=" + os.Getenv("PATH"), "HOME=" + dir, "HISTFILE="}
	go a.Serve(listener)
	t.Cleanup(func() {
		_ = listener.Close()
		a.mu.Lock()
		defer a.mu.Unlock()
		for _, s := range a.shells {
			s.hangUp()
		}
	})
	return inner.Client{Token: a.Token, Dial: func(context.Context) (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) }}, dir
}

func TestOnlyTheTokenIsServed(t *testing.T) {
	client, _ := serveAgent(t)
	_, err := client.Shells(t.Context())
	must(t, err)
	client.Token = "other"
	if _, err := client.Shells(t.Context()); inner.KindOf(err) != inner.Refused {
		t.Errorf("got %v", err)
	}
}

func TestAnOpOfALaterVersionIsAnsweredAsUnknown(t *testing.T) {
	client, _ := serveAgent(t)
	conn, err := client.Dial(t.Context())
	must(t, err)
	defer conn.Close()
	var reply inner.Reply
	frames := inner.Frames{Conn: conn}
	must(t, errors.Join(frames.Send(inner.Request{Token: client.Token, Op: "later"}), frames.Receive(&reply, inner.MaxMessage)))
	if reply.Version != inner.Version || reply.Error == nil || reply.Error.Kind != inner.Unknown {
		t.Errorf("got %+v", reply)
	}
}

func TestFiles(t *testing.T) {
	client, dir := serveAgent(t)
	ctx, large := t.Context(), strings.Repeat("0123456789", 50_000)
	read := func(name string) string {
		file, err := client.Read(ctx, name)
		must(t, err)
		defer file.Close()
		content, err := io.ReadAll(file)
		must(t, err)
		return string(content)
	}
	must(t, client.Write(ctx, "new/a b", strings.NewReader(large), false))
	if err := client.Write(ctx, "new/a b", strings.NewReader(large+large), false); inner.KindOf(err) != inner.Exists {
		t.Errorf("a second write gave %v", err)
	}
	if err := client.Write(ctx, "new/a b", iotest.TimeoutReader(strings.NewReader(large)), true); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("a write that broke off gave %v", err)
	}
	if read("new/a b") != large || read(dir+"/new/a b") != large {
		t.Error("the file has changed")
	}
	must(t, client.Write(ctx, "new/a b", strings.NewReader(""), true))
	if entries, more, err := client.List(ctx, ""); err != nil || more || len(entries) != 1 || !entries[0].Mode.IsDir() || read("new/a b") != "" {
		t.Errorf("got %v, %v, %v", entries, more, err)
	}
	must(t, client.Remove(ctx, "new"))
	if _, err := client.Stat(ctx, "new"); inner.KindOf(err) != inner.Missing {
		t.Errorf("got %v", err)
	}
}

func TestARelativePathStaysInTheWorkingFolder(t *testing.T) {
	client, dir := serveAgent(t)
	outside := t.TempDir()
	must(t, errors.Join(os.WriteFile(outside+"/file", nil, 0o644), os.Symlink(outside, dir+"/link")))
	for _, name := range []string{"link/file", "../" + filepath.Base(outside) + "/file"} {
		_, errRead := client.Read(t.Context(), name)
		if errs := []error{errRead, client.Write(t.Context(), name, strings.NewReader("x"), true), client.Remove(t.Context(), name)}; slices.Contains(errs, nil) {
			t.Errorf("%s: got %v", name, errs)
		}
	}
	if client.Remove(t.Context(), "") == nil || client.Remove(t.Context(), outside) == nil {
		t.Error("a folder that is not inside was removed")
	}
	_, err := client.Stat(t.Context(), dir+"/link/file") // as an operator may
	must(t, err)
}

func TestTheLargestListingIsWithinTheClientsLimits(t *testing.T) {
	client, dir := serveAgent(t)
	for i := range inner.MaxEntries + 1 {
		must(t, os.WriteFile(dir+"/"+strings.Repeat("n", 250)+string(rune(0x4e00+i)), nil, 0o644))
	}
	if entries, more, err := client.List(t.Context(), ""); err != nil || !more || len(entries) != inner.MaxEntries {
		t.Errorf("got %d, %v, %v", len(entries), more, err)
	}
}
