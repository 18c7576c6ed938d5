package config

import (
	"strings"
	"testing"
)

func TestTheDockerRunnerNeedsNoMoreSettings(t *testing.T) {
	c := mustParse(t, `runner "Docker" {}`)
	if got := c.Runner.Abilities(); c.Node.Socket != defaultNodeSocket || !got.Isolates || got.SharedKernel || got.DefaultRuntime != "kata" {
		t.Errorf("got %+v and %+v", c.Node, got)
	}
	totals := mustParse(t, "runner \"docker\" {\ntotal_cpu = 1.5\ntotal_memory = \" 2Gi \"\n}").Runner.(*Docker)
	if totals.TotalMilliCPU != 1500 || totals.TotalMemoryBytes != 2<<30 {
		t.Errorf("got %+v", totals)
	}
}

func TestWrongDockerSettingsAreNamed(t *testing.T) {
	for source, want := range map[string]string{
		`runner "docker" { runtime_class = "runc" }`:               "allow_shared_kernel",
		`runner "docker" { total_memory = "512m" }`:                `total_memory "512m"`,
		`runner "docker" { total_cpu = 0 }`:                        `total_cpu "0"`,
		`runner "docker" { address = "http://x" }`:                 `"address"`,
		`runner "doker" {}`:                                        `"docker"`,
		"runner \"docker\" {}\nnode { listen = \":7443\" }":        "for one machine",
		"runner \"docker\" {}\nprofile \"a\" { memory = \"1Gi\" }": "image is not set",
	} {
		if _, err := Parse("test.hcl", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %s", source, err, want)
		}
	}
}
