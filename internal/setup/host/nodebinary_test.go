package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyASandhubNodeOfTheSameVersionIsInstalled(t *testing.T) {
	dir := onlyPrograms(t, map[string]string{
		"sandhub": "echo sandhub version 2", "old-copy": "echo sandhub version 1",
		"node": "echo sandhub-node version 2", "old-node": "echo sandhub-node version 1", "broken": "exit 126",
		"planted": "echo sandhub-node version 2",
	})
	if err := os.Chmod(filepath.Join(dir, "planted"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ given, beside, chosen, said string }{
		{beside: "node", chosen: "node"},
		{beside: "missing", chosen: "sandhub"},
		{beside: "old-copy", chosen: "sandhub"},
		{beside: "old-node", chosen: "sandhub", said: "is not of this sandhub's build"},
		{beside: "broken", chosen: "sandhub", said: "is not of this sandhub's build"},
		{beside: "planted", said: "anybody may write it"},
		{given: "node", beside: "old-node", chosen: "node"},
		{given: "old-node", beside: "node", said: "is version 1, and sandhub 2"},
		{given: "missing", beside: "node", said: "does not run here"},
	} {
		at := func(name string) string {
			if name == "" {
				return ""
			}
			return filepath.Join(dir, name)
		}
		chosen, said, err := chooseNodeBinary(t.Context(), at("sandhub"), at(test.given), at(test.beside))
		if err != nil {
			said = fmt.Sprint(err)
		}
		if chosen != at(test.chosen) || (err != nil) != (chosen == "") || (said == "") != (test.said == "") || !strings.Contains(said, test.said) {
			t.Errorf("%+v gives %q, and says %q", test, chosen, said)
		}
	}
}
