package config

import (
	"strings"
	"testing"
)

func TestClusterSettingsAreRefusedWithAFix(t *testing.T) {
	const files = "tls {\nca = \"a\"\ncert = \"b\"\nkey = \"c\"\n}\n"
	for source, want := range map[string]string{
		`node { listen = "10.0.0.7:7443" }`:                 "needs a tls block",
		`node { advertise = "10.0.0.7:7443" }`:              "without listen",
		"node {\nlisten = \"7443\"\n" + files + "}":         `listen "7443"`,
		"node {\nlisten = \"0.0.0.0:7443\"\n" + files + "}": `advertise ""`,
		`runner "nomad" { kata_memory_overhead = "320m" }`:  `"320Mi"`,
		`runner "nomad" { gpu_runtime_class = "runc" }`:     `gpu_runtime_class "runc" shares`,
		`runner "nomad" { revoked_nodes = ["a, b"] }`:       `revoked_nodes "a, b"`,
	} {
		if _, err := Parse("test.hcl", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %s", source, err, want)
		}
	}
}

func TestAGPUGoesWithOneRuntime(t *testing.T) {
	if _, err := new(Nomad).RuntimeClassFor("kata", true); err == nil || !strings.Contains(err.Error(), `Write "gvisor"`) {
		t.Errorf("Kata with a GPU: %v", err)
	}
	if class, err := (&Runtimes{RuntimeClass: "gvisor", GPURuntimeClass: "kata"}).RuntimeClassFor("", true); class != "kata" || err != nil {
		t.Errorf("got %q, %v", class, err)
	}
}
