package agent

import "testing"

func TestResolveAccount(t *testing.T) {
	const passwd = "root:x:0:0::/:\ntoor:x:0:0::/:\n\nada:x:1234:99::/:\nwrapped:x:4294967296:0::/:"
	for spec, want := range map[string]string{
		"ada": "1234:99", "1234": "1234:99", "ada:staff": "1234:50", "77": "77:77", "77:0": "77:0",
		"root": "1000:1000", "toor": "1000:1000", "0": "1000:1000", "00:5": "1000:1000", ":5": "1000:1000",
		"nobody": "refused", "ada:nogroup": "refused", "wrapped": "refused", "-1": "refused",
	} {
		got := "refused"
		if user, err := resolveAccount(spec, passwd, "staff:x:50:\n"); err == nil {
			got = user.String()
		}
		if got != want {
			t.Errorf("USER %s: got %s, want %s", spec, got, want)
		}
	}
}
