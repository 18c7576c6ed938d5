package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

const (
	maxFileSize = 1 << 20
	maxNesting  = 32
)

type file struct {
	Listen         string    `hcl:"listen,optional"`
	URL            string    `hcl:"url,optional"`
	AdminListen    string    `hcl:"admin_listen,optional"`
	AdminURL       string    `hcl:"admin_url,optional"`
	SandboxDomain  string    `hcl:"sandbox_domain,optional"`
	TrustedProxies []string  `hcl:"trusted_proxies,optional"`
	DataDir        string    `hcl:"data_dir,optional"`
	DefaultProfile string    `hcl:"default_profile,optional"`
	Egress         *[]string `hcl:"egress,optional"`
	MaxStarts      *int      `hcl:"max_starts,optional"`
	Admins         []string  `hcl:"admins,optional"`
	LogFormat      string    `hcl:"log_format,optional"`
	LogLevel       string    `hcl:"log_level,optional"`

	DefaultImage       string             `hcl:"default_image,optional"`
	PackageIndex       string             `hcl:"package_index,optional"`
	PackageEgress      []string           `hcl:"package_egress,optional"`
	JobRetention       string             `hcl:"job_retention,optional"`
	UsageRetentionDays *int64             `hcl:"usage_retention_days,optional"`
	AuditRetentionDays *int64             `hcl:"audit_retention_days,optional"`
	CostRates          map[string]float64 `hcl:"cost_rates,optional"`
	MaxCostPerHour     *float64           `hcl:"max_cost_per_hour,optional"`
	SpendLimit         *float64           `hcl:"spend_limit,optional"`

	Warehouse          string `hcl:"warehouse,optional"`
	WarehouseEndpoint  string `hcl:"warehouse_endpoint,optional"`
	WarehouseRegion    string `hcl:"warehouse_region,optional"`
	WarehouseKMSKey    string `hcl:"warehouse_kms_key_arn,optional"`
	SandboxRoleARN     string `hcl:"sandbox_role_arn,optional"`
	VendCredentials    bool   `hcl:"vend_credentials,optional"`
	QueryRunner        string `hcl:"query_runner,optional"`
	QueryPoolSize      *int   `hcl:"query_pool_size,optional"`
	QueryTimeout       string `hcl:"query_timeout,optional"`
	QueryMemory        string `hcl:"query_memory,optional"`
	QueryMaxRows       *int64 `hcl:"query_max_rows,optional"`
	QueryMaxBytes      string `hcl:"query_max_bytes,optional"`
	QueryExtension     string `hcl:"query_extension,optional"`
	QueryAllowUnsigned bool   `hcl:"query_allow_unsigned,optional"`

	TLS    *TLS   `hcl:"tls,block"`
	OIDC   *OIDC  `hcl:"oidc,block"`
	Runner *block `hcl:"runner,block"`
	Node   *Node  `hcl:"node,block"`

	Profiles  []block `hcl:"profile,block"`
	Workshops []block `hcl:"workshop,block"`
}

type block struct {
	Name string   `hcl:"name,label"`
	Body hcl.Body `hcl:",remain"`
}

// Load reads a file, and the secrets in the environment.
func Load(path string) (*Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	source, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(source) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than 1 MiB, the limit for a config file", path)
	}
	return Parse(path, source)
}

// Parse reads a file's content. The error has a line for every problem.
func Parse(name string, source []byte) (*Config, error) {
	source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
	if err := checkNesting(name, source); err != nil {
		return nil, err
	}
	parsed, diags := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, errors.Join(diags.Errs()...)
	}
	var f file
	errs := gohcl.DecodeBody(parsed.Body, functions, &f).Errs()
	c := &Config{
		DataDir:        cmp.Or(strings.TrimSpace(f.DataDir), defaultDataDir),
		DefaultProfile: strings.TrimSpace(f.DefaultProfile),
		OIDC:           f.OIDC,
		Profiles:       map[string]*profile.Profile{},
		Workshops:      map[string]api.WorkshopSpec{},
		Secrets: Secrets{
			APIToken:         strings.TrimSpace(os.Getenv("SANDHUB_API_TOKEN")),
			WorkshopKey:      strings.TrimSpace(os.Getenv("SANDHUB_WORKSHOP_KEY")),
			AdminKey:         strings.TrimSpace(os.Getenv("SANDHUB_ADMIN_KEY")),
			OIDCClientSecret: strings.TrimSpace(os.Getenv("SANDHUB_OIDC_CLIENT_SECRET")),
		},
	}
	var err error
	c.Address, err = readAddress(&f)
	errs = append(errs, err, c.readSettings(&f), c.readCompute(&f), c.readData(&f), c.readEgress(f.Egress), c.readRunner(f.Runner))
	if c.OIDC != nil {
		errs = append(errs, sentences(c.OIDC.finish()))
	}
	errs = append(errs, c.readNode(f.Node),
		readDefinitions("profile", f.Profiles, c.Profiles, c.parseProfile),
		readDefinitions("workshop", f.Workshops, c.Workshops, workshop.Parse))
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, nil
}

// checkNesting keeps the recursive parser from spending gigabytes on brackets.
func checkNesting(name string, source []byte) error {
	tokens, _ := hclsyntax.LexConfig(source, name, hcl.InitialPos)
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		}
		if depth > maxNesting {
			return fmt.Errorf("%s: brackets are nested more than %d deep", token.Range, maxNesting)
		}
	}
	return nil
}

func (c *Config) readSettings(f *file) error {
	var problems []string
	for _, name := range f.Admins {
		if strings.Contains(name, ",") {
			problems = append(problems, fmt.Sprintf(`admins %q has a comma. Write each name in its own quotes, as in ["ada", "grace"].`, name))
		} else if name = strings.ToLower(strings.TrimSpace(name)); name != "" {
			c.Admins = append(c.Admins, name)
		}
	}
	if c.MaxStarts = *cmp.Or(f.MaxStarts, new(defaultMaxStarts)); c.MaxStarts < 1 {
		problems = append(problems, fmt.Sprintf("max_starts %d would start nothing. Write 1 or more.", c.MaxStarts))
	}
	format := strings.ToLower(strings.TrimSpace(f.LogFormat))
	if c.LogJSON = format == "json"; !c.LogJSON && format != "" && format != "text" {
		problems = append(problems, fmt.Sprintf(`log_format %q is not allowed. Write "text" or "json".`, f.LogFormat))
	}
	if c.LogLevel.UnmarshalText([]byte(cmp.Or(strings.TrimSpace(f.LogLevel), "info"))) != nil {
		problems = append(problems, fmt.Sprintf(`log_level %q is not allowed. Write "debug", "info", "warn" or "error".`, f.LogLevel))
	}
	return sentences(problems)
}

func (c *Config) readEgress(rules *[]string) error {
	if rules == nil {
		return nil
	}
	policy, problems := egress.Parse(*rules)
	c.Egress = &policy
	for i := range problems {
		problems[i] = "egress " + problems[i]
	}
	return sentences(problems)
}

func (c *Config) parseProfile(name string, in fields.Input) (*profile.Profile, error) {
	p, err := profile.Parse(name, in)
	if err != nil {
		return nil, err
	}
	return p, c.CheckProfile(p)
}
