package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandhub/sandhub/internal/inner"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func rootAt(t *testing.T, dir string) *os.Root {
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestAFolderComesBackAsItWasThroughEitherTar(t *testing.T) {
	source, ours, theirs := t.TempDir(), t.TempDir(), t.TempDir()
	sh(t, source, `mkdir -p empty a/b; echo 1 >'a/b/two
lines €'; echo 22 >run; chmod 750 run; ln run twin; ln -s /etc/passwd link; mkfifo pipe; head -c 200000 /dev/urandom >a/`+strings.Repeat("n", 200))
	sh(t, ours, "echo was a file >a; ln -s /etc empty")
	var packed bytes.Buffer
	if lacking, err := Pack(&packed, rootAt(t, source), ".", inner.Packing{}); err != nil || lacking != "" {
		t.Fatal(lacking, err)
	}
	stock := exec.Command("tar", "-xpf", "-", "-C", theirs)
	stock.Stdin = bytes.NewReader(packed.Bytes())
	if err := errors.Join(stock.Run(), Unpack(rootAt(t, ours), &packed)); err != nil {
		t.Fatal(err)
	}
	const describe = `rm -f pipe; find . | sort; find . -type f -exec cksum {} + | sort; readlink link; ls -l run | cut -c-10; [ run -ef twin ]`
	want := sh(t, source, describe)
	for _, dir := range []string{ours, theirs} {
		if got := sh(t, dir, "[ ! -e pipe ];"+describe); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestWhatIsLeftOutIsNamedAndALinkedFileCountsOnce(t *testing.T) {
	source := t.TempDir()
	sh(t, source, "echo 1 >small; ln small twin; dd of=big bs=1048576 seek=3 count=0")
	how := inner.Packing{Largest: 2 << 20}
	size, _ := Measure(rootAt(t, source), ".", how)
	if lacking, err := Pack(io.Discard, rootAt(t, source), ".", how); err != nil || lacking != "big: larger than 2 MiB" || size != 2 {
		t.Errorf("got %q, %v, of %d bytes", lacking, err, size)
	}
}

func TestNoArchiveWritesOutsideItsFolder(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	above := t.TempDir()
	sh(t, above, "echo kept >victim")
	parts := []string{"..", "a", "b", "victim", ".", above}
	name := func() string {
		return parts[random.IntN(len(parts))] + strings.Repeat("/"+parts[random.IntN(4)], random.IntN(2))
	}
	unpacked := 0
	for range 1500 {
		var packed bytes.Buffer
		archive := tar.NewWriter(&packed)
		for range 1 + random.IntN(3) {
			_ = archive.WriteHeader(&tar.Header{Typeflag: []byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink}[random.IntN(4)], Name: name(), Linkname: name(), Mode: 0o6777})
		}
		_ = archive.Close()
		inside := filepath.Join(above, "inside")
		_ = os.Mkdir(inside, 0o755)
		root := rootAt(t, inside)
		if Unpack(root, &packed) == nil {
			unpacked++
		}
		_, _ = root.Close(), os.RemoveAll(inside)
		left, _ := os.ReadDir(above)
		if content, _ := os.ReadFile(above + "/victim"); len(left) != 1 || string(content) != "kept\n" {
			t.Fatalf("got %v, and %q", left, content)
		}
	}
	if unpacked == 0 {
		t.Error("no archive was unpacked")
	}
}

func TestAWriteThatBreaksOffLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "echo old >file")
	err := Write(rootAt(t, dir), "file", io.MultiReader(strings.NewReader("new"), iotest.ErrReader(io.ErrUnexpectedEOF)), 0o644)
	if got := sh(t, dir, "ls -A; cat file"); err == nil || got != "file\nold\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
