package host

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/setup/doctor"
)

func TestARunscIsKeptOnlyIfItStartsASandbox(t *testing.T) {
	const starts = `for arg; do [ "$last" != --bundle ] || test -s "$arg/config.json" || exit 2; last=$arg; done; case $* in *--platform=kvm*" run "*) ;; *) exit 2 ;; esac`
	for script, kept := range map[string]bool{starts: true, "echo cannot run with network enabled >&2; exit 128": false} {
		onlyPrograms(t, map[string]string{"runsc": script})
		m := &machine{runtimes: []string{"gvisor"}}
		m.spec.RunscFlags = []string{"--platform=kvm"}
		if got := m.gVisorSteps()[0].done(t.Context()); got != kept {
			t.Errorf("%s: kept is %v", script, got)
		}
	}
}

func TestKata3IsKeptWithAWarning(t *testing.T) {
	for version, warned := range map[string]bool{"3.32.0": true, "4.1.0": false} {
		dir := onlyPrograms(t, map[string]string{"shim": "echo 'shim (Rust): id: io.containerd.kata.v2, version: " + version + ", commit: 1'"})
		m := &machine{runtimes: []string{"kata"}}
		if warning := m.oldKataWarning(t.Context(), dir+"/shim"); strings.Contains(warning, "older than 4") != warned {
			t.Errorf("%s: %q", version, warning)
		}
	}
}

func TestSetUpWritesKatasSettingsOnlyForKata(t *testing.T) {
	for class, want := range map[string]bool{"kata": true, "gvisor": false} {
		m, err := completed("url = \"http://lab.test\"\nrunner \"nomad\" { runtime_class = \"" + class + "\" }")
		if err != nil {
			t.Fatal(err)
		}
		m.runtimes = []string{class}
		if got := slices.ContainsFunc(m.steps(nil), func(s step) bool { return strings.Contains(s.name, "settings for Kata") }); got != want {
			t.Errorf("under %s: %v", class, got)
		}
	}
}

func TestDBusIsInstalledOnlyIfItIsMissing(t *testing.T) {
	for has, installed := range map[string]bool{"true": false, "false": true} {
		dir := onlyPrograms(t, map[string]string{"systemctl": `[ $1 = start ] || ` + has, "apt-get": `echo "$*" >>"$0.log"`})
		err := startDBus(t.Context())
		if log, _ := os.ReadFile(dir + "/apt-get.log"); err != nil || strings.HasSuffix(string(log), " dbus\n") != installed {
			t.Errorf("got %v, after %q", err, log)
		}
	}
}

func TestASharedKernelIsAcceptedOnlyWhereItWasAskedFor(t *testing.T) {
	m, err := completed("url = \"http://lab.test\"\nrunner \"nomad\" {\nruntime_class = \"gvisor\"\nallow_shared_kernel = true\n}")
	if err != nil {
		t.Fatal(err)
	}
	for r, want := range map[doctor.Result]bool{
		{Runtime: "runc", SharedKernel: true}: true, {Runtime: "runc"}: false, {SharedKernel: true}: false, {Runtime: "kata", SharedKernel: true}: false,
	} {
		if m.accepts(r) != want {
			t.Errorf("%+v: want %v", r, want)
		}
	}
}
