package config

import (
	"slices"
	"strings"
	"testing"
)

func TestVariablesReachEveryPartOfTheFile(t *testing.T) {
	for name, value := range map[string]string{"T_STARTS": " 7\r", "T_ADMINS": "Ada, grace,,", "T_RUNTIME": "runc", "T_SEATS": "12", "T_BLANK": " "} {
		t.Setenv(name, value)
	}
	c, err := Parse("hub.hcl", []byte(`
		max_starts = env("T_STARTS", 10)
		admins     = env_list("T_ADMINS")
		runner "docker" {
		  runtime_class       = env("T_RUNTIME", "kata")
		  allow_shared_kernel = env("T_RUNTIME") == "runc"
		}
		profile "lab" {
		  image  = env("T_UNSET", "python:3.13")
		  memory = env("T_BLANK", "2Gi")
		  disk   = env("T_UNSET")
		  egress = env_list("T_UNSET")
		}
		workshop "lab" { seats = env("T_SEATS") }`))
	if err != nil {
		t.Fatal(err)
	}
	if c.MaxStarts != 7 || !slices.Equal(c.Admins, []string{"ada", "grace"}) || *c.Workshops["lab"].Seats != 12 {
		t.Errorf("max_starts %d, admins %q, seats %d", c.MaxStarts, c.Admins, *c.Workshops["lab"].Seats)
	}
	if p := c.Profiles["lab"]; p.Image != "python:3.13" || p.MemoryBytes != 2<<30 || p.DiskBytes != 0 || c.RuntimeClassOf(p) != "runc" {
		t.Errorf("the profile is %+v", p)
	}
}

func TestAVariableStaysText(t *testing.T) {
	for _, value := range []string{`${env("HOME")}`, `%{ if true }x%{ endif }`, "x\" }\n}\nadmins = [\"eve\"]\n#", `\"`, "<<EOT\nEOT", "/* é"} {
		t.Setenv("T_TEXT", value)
		c, err := Parse("hub.hcl", []byte(`profile "lab" { env = { BARE = env("T_TEXT"), INSIDE = "<${env("T_TEXT")}>" } }`))
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Profiles["lab"].Spec.Env; got["BARE"] != value || got["INSIDE"] != "<"+value+">" {
			t.Errorf("%q became %q", value, got)
		}
	}
}

func TestMisusedVariablesAreRefused(t *testing.T) {
	t.Setenv("SANDHUB_ADMIN_KEY", "open-sesame")
	t.Setenv("T_STARTS", "many")
	for source, want := range map[string]string{
		`url = env("SANDHUB_ADMIN_KEY")`:         "named like the hub's secrets",
		`url = env("SANDHUB_API_TOKEN", "x")`:    "named like the hub's secrets",
		`admins = env_list("SANDHUB_ADMIN_KEY")`: "named like the hub's secrets",
		`url = env("A", "b", "c")`:               "one default",
		`url = env(null)`:                        "must not be null",
		`max_starts = env("T_STARTS")`:           "a number is required",
	} {
		if _, err := Parse("hub.hcl", []byte(source)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %q and no secret", source, err, want)
		}
	}
}
