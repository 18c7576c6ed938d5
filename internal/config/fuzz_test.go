package config

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzConfig(f *testing.F) {
	f.Add("listen = \":8000\"\nurl = \"https://Hub.example.org/base/\"\ntrusted_proxies = [\"10.0.0.0/8\"]\nadmins = [\"ada\"]\n")
	f.Add("profile \"a\" {\n  memory = \"1Gi\"\n  app = { command = [\"a\", 1] }\n}\nworkshop \"w\" {\n  key = \"k\"\n  profiles = [\"a\"]\n  opens_at = \"2027-01-01 09:00:00z\"\n}\n")
	f.Add("url = \"http://[::1]:80\"\nadmin_url = \"http://a.localhost:1\"\nrunner \"nomad\" {}\n")
	f.Add("listen = \"LocalHost:8443\"\n")
	f.Fuzz(func(t *testing.T, source string) {
		c, err := Parse("fuzz.hcl", []byte(source))
		if err != nil {
			return
		}
		if again, err := url.Parse(c.URL.String()); err != nil || again.Host != c.URL.Host || again.Path != c.URL.Path || strings.HasSuffix(c.URL.Path, "/") {
			t.Errorf("the hub's URL is %q (%v)", c.URL.String(), err)
		}
		if strings.EqualFold(c.AdminURL.Host, c.URL.Host) {
			t.Errorf("admins and sandboxes share %s", c.URL.Host)
		}
	})
}
