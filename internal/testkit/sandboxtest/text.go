package sandboxtest

import (
	"fmt"
	"strings"
	"testing"
)

// hostile is text that a shell, HCL, Nomad or a template would act on.
var hostile = []string{
	"", " two  words ", "-n", "*", "a=b", "line\nbreak\ttab", `"double" 'single' back\slash`, "naïve ☃",
	"$HOME", "$(echo run)", "`echo run`", "; echo run #",
	"${NOMAD_ALLOC_ID}", "${attr.kernel.name}", "${node.unique.id}", "${1+1}", "$${doubled}", "${unclosed",
	"%{ if true }x%{ endif }", "%%{doubled}", `{{ env "HOME" }}`, "%s%d",
}

func testTextIsUnchanged(t *testing.T, target Target) {
	script := `printf '<%s>' "$@"`
	env := map[string]string{}
	for i, text := range hostile {
		name := fmt.Sprint("TEXT_", i)
		env[name] = text
		script += ` "$` + name + `"`
	}
	want := strings.Repeat("<"+strings.Join(hostile, "><")+">", 2)

	h := openHub(t, target, newID())
	spec := target.spec(append([]string{"sh", "-c", script + "; echo done; exec sleep 3600", "sh"}, hostile...)...)
	spec.Env = env
	id := h.run(t, spec)

	if got := h.awaitOutput(t, id, "done\n"); got != want+"done\n" {
		t.Errorf("the command got\n%q, want\n%q", got, want+"done\n")
	}
	if got := h.exec(t, id, nil, append([]string{"sh", "-c", script, "sh"}, hostile...)...); got.stdout != want {
		t.Errorf("Exec got\n%q, want\n%q", got.stdout, want)
	}
}
