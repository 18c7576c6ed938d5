package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// supervisorScript is the command's parent, so the exit code is recorded even
// while there is no hub. It outlives any signal sent to the whole group but
// KILL, and takes the group with it. $0 is the file for the code.
const supervisorScript = `trap : HUP INT QUIT TERM USR1 USR2
(exec "$@" 2>&1 3>&-)
echo $? >"$0"
kill -9 0`

// relayScript appends its input to the file $1, which it cuts back to $2 bytes
// after at most 1 MiB. Unlike head, dd holds nothing back. It counts no records
// at the end, or if it cannot run, when cat spares the command a SIGPIPE.
const relayScript = `while :; do
	case $(exec dd bs=4096 count=256 2>&1 >>"$1") in
	*[1-9]*'records in'*) tail -c "$2" "$1" >"$1.cut" && mv -f "$1.cut" "$1" ;;
	*) exec cat >/dev/null ;;
	esac
done`

// launch starts the relay of the output, and the command under its supervisor.
func (b *box) launch(command []string) error {
	source, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	defer source.Close()
	defer sink.Close()

	// It comes first, or a hub that died in between would leave the command a broken pipe.
	// It has no mark, so that it outlasts killProcesses and writes the last words.
	relay := shell(relayScript, "sandhub-output", outputFile, strconv.Itoa(sandbox.MaxOutput))
	relay.Dir, relay.Stdin = string(b.folder), source
	relay.Env = []string{"LC_ALL=C", "PATH=" + defaultPath + ":" + os.Getenv("PATH")}
	if err := startWithLifeline(relay, b.folder.path(relayFIFO)); err != nil {
		return err
	}

	supervisor := shell(supervisorScript, append([]string{b.folder.path(exitFile)}, command...)...)
	supervisor.Dir, supervisor.Env, supervisor.Stdout = b.folder.path(homeDir), b.Env, sink
	if b.Offline {
		unshareNetwork(supervisor.SysProcAttr)
	}
	if err := startWithLifeline(supervisor, b.folder.path(supervisorFIFO)); err != nil {
		if errors.Is(err, syscall.E2BIG) || strings.ContainsRune(strings.Join(append(command, b.Env...), ""), 0) {
			return startFailed(fmt.Sprintf("The command or its environment is too long, or holds a NUL byte: %v.", err))
		}
		return err
	}
	b.supervisorPID = supervisor.Process.Pid
	return os.WriteFile(b.folder.path(pidFile), []byte(strconv.Itoa(b.supervisorPID)), 0o600)
}

// shell runs a script in its own session, out of reach of the hub's terminal.
func shell(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}
