package agent

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/testkit/shelltest"
)

var first = inner.Viewer{Shell: "1"}

func hasExited(s shelltest.State) bool { return s.Exited }

func TestAViewerGoesOnWhereItWasAndANewOneGetsTheScrollback(t *testing.T) {
	client, dir := serveAgent(t)
	screen := shelltest.Attach(t, client, first)
	left := screen.Run(`mkfifo gate; echo before$((1+1)); cat gate; echo after$((1+1))`, "before2\r\n")
	must(t, screen.Close())
	must(t, os.WriteFile(dir+"/gate", nil, 0))

	resumed := shelltest.Attach(t, client, inner.Viewer{Shell: "1", ID: left.ID, Position: left.Position})
	if text := resumed.Await("after2").Text; strings.Contains(text, "before2") {
		t.Errorf("it was sent again: %q", text)
	}
	shelltest.Attach(t, client, first).Await("before2\r\nafter2")

	resumed.Type("exit\r")
	resumed.Until("exit", hasExited)
	shelltest.Attach(t, client, first).Run("echo $((6*7))", "42")
	if _, err := client.Attach(t.Context(), inner.Viewer{Shell: "1", ID: left.ID}); inner.KindOf(err) != inner.Missing {
		t.Errorf("a new shell passed for the old: %v", err)
	}
}

func TestTheViewerWhoActedLastSetsTheSize(t *testing.T) {
	client, _ := serveAgent(t)
	laptop := shelltest.Attach(t, client, inner.Viewer{Shell: "1", Size: inner.Size{Cols: 120, Rows: 40}})
	phone := shelltest.Attach(t, client, inner.Viewer{Shell: "1", Size: inner.Size{Cols: 40, Rows: 20}})
	phone.Run("stty size", "20 40")
	if size := laptop.Await("20 40").Size; size.Cols != 40 {
		t.Errorf("the other was told of %v", size)
	}
	laptop.Run("stty size", "40 120")
}

func TestAViewerThatReadsNothingHoldsNobodyUp(t *testing.T) {
	for _, paced := range []bool{false, true} {
		client, _ := serveAgent(t)
		stuck, err := client.Attach(t.Context(), inner.Viewer{Shell: "1", Paced: paced})
		must(t, err)
		const lines = 1_500_000 // more than the sockets between them hold
		// Until they are full, the stuck one may be the quicker.
		quick := shelltest.Attach(t, client, first)
		quick.Run(fmt.Sprintf("yes filler | head -n %d; echo full$((1+1))", lines), "full2")
		quick.Run("echo level$((1+1))", "level2")
		if got := strings.Count(quick.Run(fmt.Sprintf("yes 123456 | head -n %d; echo end$((1+1))", lines/5), "end2").Text, "123456\r\n"); got != lines/5 {
			t.Errorf("the quick one got %d lines", got)
		}
		for seen := ""; !strings.Contains(seen, "end2"); {
			output, _, err := stuck.Next()
			if must(t, err); output != nil {
				seen = seen[max(len(seen)-4, 0):] + string(output.Text())
				must(t, stuck.Control(inner.Control{Seen: new(output.Position())}))
			}
		}
	}
}

func TestACommandGoesOnThoughItsOnlyViewerIsStuck(t *testing.T) {
	client, dir := serveAgent(t)
	screen := shelltest.Attach(t, client, inner.Viewer{Shell: "1", Paced: true}) // and it never says what it has seen
	screen.Run("mkfifo gate; echo made$((1+1)); seq 1000000; echo >gate", "made2")
	_, err := os.ReadFile(dir + "/gate")
	must(t, err)
}

func TestCtrlCPassesAPaste(t *testing.T) {
	line := strings.Repeat("x", 99) + "\r"
	for name, paste := range map[string]string{"200 KB": strings.Repeat(line, 2000), "more than is kept": strings.Repeat(line, 30_000), "4 KB": strings.Repeat(line, 45)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, _ := serveAgent(t)
			screen := shelltest.Attach(t, client, first)
			screen.Run(`PS1='ready$? '; sh -c 'echo asleep$((1+1)); exec sleep 1000'`, "asleep2")
			screen.Type(paste)
			screen.Type("\x03")
			screen.Await("ready130 ")
			if end := screen.Run("echo $((6*7))", "42\r\n"); end.Dropped != (len(paste) > mostWaiting) || strings.Contains(end.Text, "not found") {
				t.Errorf("dropped: %v; the screen ends in %q", end.Dropped, end.Text[len(end.Text)-200:])
			}
		})
	}
}

func TestAPasteThatIsReadArrivesWhole(t *testing.T) {
	client, _ := serveAgent(t)
	screen := shelltest.Attach(t, client, first)
	screen.Run("stty -echo; echo reading$((1+1)); wc -c", "reading2")
	screen.Type(strings.Repeat(strings.Repeat("x", 99)+"\r", 30_000) + "\x04")
	screen.Await("3000000")
}

func TestATerminalsAnswerIsAskedForOnce(t *testing.T) {
	client, _ := serveAgent(t)
	const question = "\x1b[6n"
	other, leader := shelltest.Attach(t, client, first), shelltest.Attach(t, client, first)
	leader.Run("echo live$((1+1))", "live2") // a replay asks nothing again
	leader.Run(`printf '<\033[6n>'`, "<"+question+">")
	other.Await("<>")
	shelltest.Attach(t, client, first).Await("<>")
}

func TestAProgramThatOutwroteTheBufferIsAskedToRedraw(t *testing.T) {
	client, _ := serveAgent(t)
	shelltest.Attach(t, client, first).Run(`sh -c 'trap "echo redrawn\$((1+1))" WINCH; printf "\033[?1049h"; seq 50000; while sleep 0.05; do :; done'`, "50000\r\n")
	if text := shelltest.Attach(t, client, first).Await("redrawn2").Text; !strings.Contains(text, "\x1b[?1049h") {
		t.Errorf("got %.300q", text)
	}
}

func TestHangingUpEndsWhatRunsAndMakesRoom(t *testing.T) {
	client, dir := serveAgent(t)
	screen := shelltest.Attach(t, client, first)
	screen.Run(`mkfifo gate; sh -c 'trap "echo >gate; exit" HUP; echo waiting$((1+1)); while :; do sleep 0.05; done'`, "waiting2")
	for i := 2; i <= inner.MaxShells; i++ {
		shelltest.Attach(t, client, inner.Viewer{Shell: strconv.Itoa(i)})
	}
	if _, err := client.Attach(t.Context(), inner.Viewer{Shell: "more"}); inner.KindOf(err) != inner.Full {
		t.Errorf("got %v", err)
	}
	must(t, client.HangUp(t.Context(), "1"))
	screen.Until("exit", hasExited)
	_, err := os.ReadFile(dir + "/gate")
	must(t, err)
	shelltest.Attach(t, client, inner.Viewer{Shell: "more"})
}

func TestAShellExitsThoughAJobKeepsItsTerminal(t *testing.T) {
	client, dir := serveAgent(t)
	screen := shelltest.Attach(t, client, first)
	screen.Type("mkfifo gate; (trap '' HUP; exec cat gate) & disown; echo last$((1+1)); exit\r")
	if text := screen.Until("exit", hasExited).Text; !strings.Contains(text, "last2") {
		t.Errorf("got %q", text)
	}
	must(t, os.WriteFile(dir+"/gate", nil, 0))
}
