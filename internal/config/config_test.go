package config

import (
	"fmt"
	"strings"
	"testing"
)

const sample = `
url      = "HTTPS://Lab.Example.org:443/"
data_dir = "/data"

runner "nomad" {}
node {}

profile "lab" {
  cpu    = 2
  memory = "2Gi"
  image  = "ordec"
  app    = { command = ["ordec", "-p", "{port}"], port = 8100 }
}

workshop "intro" {
  profiles = ["lab"]
  seats    = 80
}
`

func mustParse(t *testing.T, source string) *Config {
	t.Helper()
	c, err := Parse("hub.hcl", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := mustParse(t, sample)
	if want.URL.String() != "https://lab.example.org" || want.Runner.Abilities().DefaultRuntime != "kata" || want.Profiles["lab"].App.Port != 8100 {
		t.Fatalf("got %+v", want)
	}
	for name, source := range map[string]string{
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"app as block": strings.Replace(sample, `= { command = ["ordec", "-p", "{port}"], port = 8100 }`, "{\ncommand = [\"ordec\", \"-p\", \"{port}\"]\nport = \"8100\"\n}", 1),
	} {
		if got := mustParse(t, source); got.Profiles["lab"].Version != want.Profiles["lab"].Version {
			t.Errorf("%s: got %+v", name, got.Profiles["lab"])
		}
	}
}

func TestEveryProblemIsReportedTogether(t *testing.T) {
	_, err := Parse("hub.hcl", []byte(`
		lisen = "x"
		url = "lab.example.org"
		runner "nomad" { runtime_class = "runc" }
		profile "a" { memory = "512m" }
		profile "b" {}
		profile "b" { image = "x" }
		workshop "w" { seats = 0 }`))
	for _, want := range []string{
		`Did you mean "listen"?`, `url "lab.example.org" is not`, "allow_shared_kernel", `Write "512Mi"`,
		`profile "b": image is not set`, `profile "b" is defined twice`, `workshop "w": seats 0`,
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, before := range []string{"", "data_dir = \"" + strings.Repeat("%{if true}%{endif}", 50) + "\"\n"} {
		if _, err := Parse("hub.hcl", []byte(before+"url = "+strings.Repeat("[", 100))); !strings.Contains(fmt.Sprint(err), "nested more than") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheProcessRunnerStaysOnLoopback(t *testing.T) {
	for listen, allowed := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": false, "0.0.0.0:1": false, "192.0.2.1:1": false} {
		c, _, err := Dev{Listen: listen}.Load()
		if err != nil || (c.CheckListener() == nil) != allowed {
			t.Errorf("%s: got %v, %v", listen, err, c.CheckListener())
		}
	}
	if err := mustParse(t, `admin_listen = ":8443"`).CheckListener(); !strings.HasPrefix(fmt.Sprint(err), `admin_listen ":8443" is not on loopback`) {
		t.Errorf("got %v", err)
	}
}

func oidcWith(settings string) string {
	return "oidc {\nissuer = \"https://login.example.org\"\n" + settings + "\n}"
}

func TestWhatCouldNeverMatchIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		`admins = ["ada, grace"]`:                               "has a comma",
		`url = "http://läb.example.org"`:                        "xn--",
		`url = "http://lab:80800"`:                              "too high",
		"url = \"http://lab\"\nadmin_url = \"http://lab:080\"":  "the origin that serves sandboxes",
		"url = \"http://[::1]\"\nadmin_url = \"http://[::1]:\"": "the origin that serves sandboxes",
		"listen = \":80\"\nadmin_url = \"http://localhost\"":    "the origin that serves sandboxes",
		`listen = "LocalHost:8443"`:                             "the origin that serves sandboxes",
		`listen = "127.0.0.1:80O0"`:                             "not a host and a port",
		`url = "http://lab/?"`:                                  "not an http or https URL",
		oidcWith(`client_id = " "`):                             "client_id is empty",
		oidcWith("client_id = \"x\"\nadmin_groups = [\"\"]"):    "an empty name",
	} {
		if _, err := Parse("hub.hcl", []byte(source)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestGroupsAndProxiesAreSpelledAsTheyAreCompared(t *testing.T) {
	c := mustParse(t, "trusted_proxies = [\"::ffff:10.0.0.1\"]\n"+oidcWith("client_id = \"x\"\nadmin_groups = [\" teachers \"]"))
	if c.OIDC.AdminGroups[0] != "teachers" || c.TrustedProxies[0].String() != "10.0.0.1/32" {
		t.Errorf("got %q and %v", c.OIDC.AdminGroups, c.TrustedProxies)
	}
}
