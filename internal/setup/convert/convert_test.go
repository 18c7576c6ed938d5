package convert_test

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/convert"
)

var samples = []string{"ordec.env", "elbi.yaml", "elbi.env"}

func sample(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// converted also returns the config file as a hub reads it.
func converted(t failer, input string) (*convert.Result, *config.Config) {
	t.Helper()
	result, err := convert.Read(strings.NewReader(input))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, input)
	}
	cfg, err := config.Parse("converted", result.Config)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, result.Config)
	}
	return result, cfg
}

func squeezed(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }

func TestBehaviourIsKept(t *testing.T) {
	for _, c := range []struct {
		name, input string
		want        []string // in both forms
		not         string
	}{
		{"ORDeC's sample", sample(t, "ordec.env"), []string{
			`url = "https://chips.example.org"`, `admins = ["ada", "grace"]`, `max_starts = 8`, `image = "ordec-spring"`, `cpu = "1.5" cpu_reserve = "100m"`,
			`memory = "3Gi"`, `egress = ["none"]`, `idle_timeout = "45m"`, `port = 8100 start_path = "/app.html#course=intro"`, `seats = 40`,
		}, "allow_shared_kernel"},
		{"ORDeC's defaults", "ORDEC_HUB_WORKSHOP_KEY=k\nORDEC_HUB_ADMIN_KEY= # off", []string{
			`max_starts = 10`, `runtime_class = "kata"`, `image = "ordec-hub-user" cpu = "2" cpu_reserve = "100m" memory = "2Gi"`, `idle_timeout = "90m"`, `seats = 90`,
		}, "ADMIN_KEY"},
		{"Docker's units", "ORDEC_HUB_MEM_LIMIT=512m", []string{`memory = "512Mi"`}, ""},
		{"no limits", "ORDEC_HUB_MAX_SERVERS=0\nORDEC_HUB_CONCURRENT_SPAWNS=0", []string{`max_starts = 1000`}, "seats"},
		{"a cap below the reserve", "ORDEC_HUB_CPU_LIMIT=0.05", []string{`cpu = "0.05"`}, "cpu_reserve"},
		{"runc", "ORDEC_HUB_RUNTIME=runc", []string{`runtime_class = "runc" allow_shared_kernel = true`}, ""},
		{"plain HTTP", "ORDEC_HUB_DOMAIN=http://dev.local", []string{`url = "http://dev.local" listen = ":80"`}, ""},
		{"any host", "ORDEC_HUB_DOMAIN=:80", []string{`listen = ":80"`}, "http://"},
		{"a $ in a secret", "ORDEC_HUB_WORKSHOP_KEY=pa$zebra", []string{`seats = 90`}, "zebra"},

		{"Elbi's chart", sample(t, "elbi.yaml"), []string{
			`default_profile = "everyday"`, `memory = "12G" spot = true egress = ["pypi.org", "10.20.0.0/16"]`,
			`cpu = "2" memory = "4Gi" egress = ["full"] idle_timeout = "30m" warm_pool_size = 3 hidden = ["idle_timeout"]`,
			`gpu = 1 gpu_type = "nvidia-l4" egress = ["none"] idle_timeout = "2h" allowed_groups = ["research"]`,
			`spend_limit = 250`, `max_runtime = "15m"`,
		}, "shared ="},
		{"Elbi's variables", sample(t, "elbi.env"), []string{
			`default_profile = "roomy"`, `image = "registry.example.org/kernel:4" cpu = "500m"`, `pids = 2048 runtime_class = "kata"`, `max_lifetime = "12h"`, `shared = true`,
			`warehouse = "s3://acme/warehouse" sandbox_role_arn = "arn:aws:iam::111122223333:role/reader"`,
		}, "max_runtime ="},
		{"Elbi's queries", "compute: {queryRunner: inprocess, queryPoolSize: 4, queryTimeoutSeconds: 90}", []string{
			`query_runner = "worker" query_pool_size = 4 query_timeout = "90s"`,
		}, "warehouse"},
		{"a folder", "STORAGE_URI=file:///srv/data\nSANDBOX_VEND_CREDENTIALS=0", []string{`warehouse = "/srv/data"`}, "vend_credentials"},
		{"Azure", "STORAGE_URI=abfss://lake@acme.dfs.core.windows.net/data\nSANDBOX_VEND_CREDENTIALS=1", []string{`/data" vend_credentials = true`}, ""},
		{"a role for nothing", "SANDBOX_ROLE_ARN=arn:aws:iam::111122223333:role/reader", []string{"# SANDBOX_ROLE_ARN: there is no STORAGE_URI"}, "sandbox_role_arn"},
		{"Elbi's rates", `COMPUTE_COST_RATES='{"gpuHour": 2.5}'`, []string{`cost_rates = { gpu_hour = 2.5 }`}, ""},
		{"Elbi's built-in menu", "SANDBOX_BACKEND=docker", []string{
			`default_profile = "small"`, `cpu = "2" memory = "8Gi" egress = ["full"]`, `cpu = "4" memory = "16Gi"`, `cpu = "8" memory = "32Gi"`,
		}, "max_lifetime"},
		{"Elbi's project file", "project: p\negress: none\nsandbox_image: k\ncompute_profiles: [{name: a, idle_timeout: 90}]", []string{
			`egress = ["none"]`, `image = "k"`, `idle_timeout = "90s"`,
		}, ""},
		{"anchors", "base: &b {memory: 6Gi, spot: yes}\ncompute:\n  profiles:\n  - {<<: *b, name: a}", []string{`memory = "6Gi" spot = true`}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, _ := converted(t, c.input)
			for _, form := range []string{squeezed(result.Config), squeezed(result.Terraform)} {
				for _, want := range c.want {
					if !strings.Contains(form, want) {
						t.Errorf("no %s in\n%s", want, form)
					}
				}
				if c.not != "" && strings.Contains(form, c.not) || strings.Contains(form, "secret-for") {
					t.Errorf("%q or a secret is in\n%s", c.not, form)
				}
			}
		})
	}
}

func TestWhatHasNoEquivalentIsListed(t *testing.T) {
	for name, want := range map[string][]string{
		"ordec.env": {"ORDEC_HUB_SCOREBOARD"},
		"elbi.yaml": {},
		"elbi.env":  {"DB_URI", "COMPUTE_NAMESPACE"},
	} {
		result, _ := converted(t, sample(t, name))
		if !slices.Equal(result.Dropped, want) {
			t.Errorf("%s dropped %q, want %q", name, result.Dropped, want)
		}
		for _, setting := range want {
			if line := "# " + setting + ": "; !strings.Contains(squeezed(result.Config), line) || !strings.Contains(squeezed(result.Terraform), line) {
				t.Errorf("%s: no comment about %s", name, setting)
			}
		}
	}
}

func TestEncodingsAndSpacesDoNotMatter(t *testing.T) {
	for _, name := range samples {
		want, _ := converted(t, sample(t, name))
		crlf := strings.ReplaceAll(sample(t, name), "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		pasted := strings.NewReplacer("\n", "\r", " ", "\u00a0").Replace(sample(t, name))
		for _, input := range []string{"\uFEFF" + crlf, wide, pasted} {
			if got, _ := converted(t, input); !reflect.DeepEqual(got, want) {
				t.Errorf("%s became\n%s", name, got.Config)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	profile := func(fields string) string { return "compute: {profiles: [{name: a, " + fields + "}]}" }
	for _, c := range []struct{ input, want string }{
		{"", "no settings to convert"},
		{strings.Repeat("#", 256<<10+1), "larger than 256 KiB"},
		{"ORDEC_HUB_IMAGE=a\nSANDBOX_IMAGE=b", "both ORDeC Hub and Elbi"},
		{"ORDEC_HUB_IMAGE=a\nORDEC_HUB_ADMIN_KEY='secret-for-admins", "is not NAME=value"},
		{"ORDEC_HUB_ADMIN_KEY=secret-for-${", "single quotes"},
		{"ORDEC_HUB_IMAGE=ordec:$TAG", "ORDEC_HUB_IMAGE takes its value from another variable"},
		{"ORDEC_HUB_MEM_LIMIT=lots\nORDEC_HUB_MAX_SERVERS=-1", "ORDEC_HUB_MEM_LIMIT: memory \"lots\" is not a size. Write, for example, \"512Mi\" or \"2Gi\".\nORDEC_HUB_MAX_SERVERS: seats -1"},
		{"ORDEC_HUB_IDLE_TIMEOUT=5.400", "could have a fraction or thousands"},
		{"ORDEC_HUB_DOMAIN=a.example.org, b.example.org", "is not one address"},
		{"ORDEC_HUB_RUNTIME=sysbox", `ORDEC_HUB_RUNTIME: runtime_class "sysbox" is unknown`},
		{"COMPUTE_PROFILES=[{", "COMPUTE_PROFILES is not a list"},
		{"COMPUTE_DEFAULT_PROFILE=huge", "Write one of: small, medium, large."},
		{"SANDBOX_IMAGE=a\nSTORAGE_URI=s3://acme", `STORAGE_URI: warehouse "s3://acme" is a whole bucket`},
		{"SANDBOX_IMAGE=a\nSTORAGE_URI=./data", "STORAGE_URI is not a whole path"},
		{"SANDBOX_IMAGE=a\nSTORAGE_URI=s3://key:secret-for/the-store@acme/data", "has a credential"},
		{"SANDBOX_IMAGE=a\nSTORAGE_URI=abfss://lake@acme.dfs.core.windows.net/data?sig=secret-for-azure", "has a credential"},
		{"SANDBOX_VEND_CREDENTIALS=1\nSTORAGE_URI=s3://acme/data", "SANDBOX_VEND_CREDENTIALS: vend_credentials needs a role"},
		{"compute: {queryPoolSize: 0}", "compute.queryPoolSize: query_pool_size 0"},
		{"compute:\n\tprofiles: []", "line 2"},
		{"compute: {}\n---\ncompute: {}", "second YAML document"},
		{"compute: &a [*a]", "aliases"},
		{"compute:\nprofiles: [{name: a}]", "Indent it under compute"},
		{"compute: {profiles: [{name: a}, {name: a}]}", "defined twice"},
		{profile("memory: 512m"), `compute.profiles[0].memory: memory "512m" is half a byte`},
		{profile("runtimeClas: gvisor"), `Write "runtime_class"`},
		{profile("idleTimeout: 60, idle_timeout: 90"), "says the same as"},
		{profile("cpu: 1, cpu: 2"), "Write each key once"},
		{profile("egress: []"), "is not full, none or a list"},
		{profile("egress: null"), "is not full, none or a list"},
		{profile("egress: no"), "is not full, none or a list"},
		{profile("gpu: 2"), "at most one GPU"},
	} {
		_, err := convert.Read(strings.NewReader(c.input))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret-for") {
			t.Errorf("%.80q: got %v, want %q and no secret", c.input, err, c.want)
		}
	}
}
