//go:build e2e

package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// shellOnlyImage has busybox under the one name.
func shellOnlyImage(t *testing.T) string {
	const name = "testbed/only-sh"
	rig.Run(t, "sh", "-ec", `mkdir "$0/bin"; chmod 755 "$0"; cp /bin/busybox "$0/bin/sh"; tar -C "$0" -c . | docker import --change 'ENV PATH=/bin' - "$1"`, t.TempDir(), name)
	return name
}

func TestFilesAreDroppedBrowsedAndDownloadedWithAnImageThatHasOnlyAShell(t *testing.T) {
	hub := rig.OnNomad(t, strings.Replace(labWith("cpu_reserve = \"50m\"\nmemory = \"128Mi\""), rig.Image, shellOnlyImage(t), 1))
	local, large := t.TempDir(), strings.Repeat(rand.Text(), 400_000)
	rig.Run(t, "sh", "-ec", `cd "$0"; mkdir -p data/deep; echo inside >'data/deep/<b>#1 %.txt'; truncate -s 200M huge`, local)
	tab := rig.Chromium(t)
	saved := tab.Downloads()
	tab.Join(hub.URL, hubtest.Key)
	tab.Shell("echo old >large; echo =$((6*7))", "=42")

	tab.Drop(local + "/data")
	tab.Await("data/")
	file := rig.WriteFile(t, "large", large)
	expectText(t, tab.Decline(func() { tab.Drop(file) }), "Replace large?")
	tab.Await("Not replaced")
	tab.Drop(file)
	tab.Await("large\t9.9 MiB")
	tab.Drop(local + "/huge")
	tab.Await("keeps its files in memory")
	tab.CheckLayout("files")

	tab.Press(`#entries [href$="/file/large"]`)
	tab.Await("Downloading large")
	if readFile(t, saved+"/large") != large {
		t.Error("the download differs from the upload")
	}
	tab.Press(`[href="#files/data/"]`)
	tab.Press(`[href="#files/data/deep/"]`)
	reload(tab)
	tab.Await("<b>#1 %.txt")
	tab.Eval("history.back()")
	tab.Await("deep/\t")
	tab.Press("#download-folder")
	readFile(t, saved+"/data.tar.gz")
	expectText(t, rig.Run(t, "tar", "-xOf", saved+"/data.tar.gz", "./deep/<b>#1 %.txt"), "inside")
	tab.Press(`[aria-label="Delete deep"]`)
	tab.AwaitScript(`entries.children.length`, "0")
}

func TestCpCopiesAsCpDoes(t *testing.T) {
	hub, local := rig.Local(t, plainLab), t.TempDir()
	b := hub.Browser()
	b.Login(hubtest.Key)
	b.Await()
	sh := func(script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = local, append(os.Environ(), "SANDHUB_ENDPOINT="+hub.URL, "SANDHUB_API_TOKEN="+hubtest.Token, "seat="+b.Seat(),
			"PATH="+filepath.Dir(rig.Path("bin/sandhub"))+":"+os.Getenv("PATH"))
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return strings.Join(strings.Fields(string(out)), " ")
	}
	sh(`mkdir -p data/sub out; echo 1 >data/sub/a; echo 2 >run; chmod +x run
		sandhub cp data $seat:; sandhub cp data $seat:renamed; sandhub cp run $seat:data; sandhub cp run $seat:tool; sandhub cp data/. $seat:`)
	if got, want := sh(`sandhub exec $seat -- sh -c '[ -x tool ] && find . -type f | sort'`), "./data/run ./data/sub/a ./renamed/sub/a ./sub/a ./tool"; got != want {
		t.Errorf("the sandbox has %s, want %s", got, want)
	}
	sh(`sandhub cp $seat:data out; sandhub cp $seat:data out/copy; sandhub cp $seat:tool out; sandhub cp $seat:sub/a out/b`)
	if got, want := sh(`cd out; [ -x tool ]; find . -type f | sort; cat b`), "./b ./copy/run ./copy/sub/a ./data/run ./data/sub/a ./tool 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	expectText(t, sh(`mkdir private; ln -s "$PWD/private" out/sub; sandhub cp $seat:sub out || ls private | wc -l`), "escapes from parent 0")
	expectText(t, sh(`sandhub exec $seat -- truncate -s 1T endless; sandhub cp --max-size 1Mi $seat:endless out || :`), "raise --max-size")
	expectText(t, sh(`sandhub cp $seat:absent . || echo $?; sandhub cp run out || echo $?; sandhub cp --json run $seat:`), `no file "absent" 1`, "exactly one side", `{"to":"run"}`)
}
