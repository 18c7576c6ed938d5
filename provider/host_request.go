package provider

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
	"github.com/sandhub/sandhub/internal/setup/remote"
)

func (m hostModel) target() remote.Target {
	return remote.Target{
		Address: net.JoinHostPort(strings.TrimSpace(m.SSH.Host), strconv.FormatInt(cmp.Or(m.SSH.Port.ValueInt64(), 22), 10)),
		User:    m.SSH.User.ValueString(), PrivateKey: m.SSH.PrivateKey.ValueString(), HostKey: m.SSH.HostKey.ValueString(),
	}
}

func (m hostModel) settings() hostspec.Settings {
	return hostspec.Settings{
		Config: m.configFile(), Address: m.Address.ValueString(), Mirror: m.Mirror.ValueString(), Storage: m.Storage.ValueString(),
		BuildDefaultImage: m.BuildDefaultImage.ValueBool(), Runtimes: m.Runtimes, RunscFlags: m.RunscFlags, Nodes: slices.Sorted(slices.Values(m.Nodes)),
	}
}

// secrets needs a model that was read from the configuration, since no other has
// the write-only ones.
func (m hostModel) secrets() hostspec.Secrets {
	either := func(a, b types.String) string { return strings.TrimSpace(a.ValueString() + b.ValueString()) }
	secrets := hostspec.Secrets{
		APIToken: either(m.APIToken, m.APITokenWO), AdminKey: either(m.AdminKey, m.AdminKeyWO),
		OIDCClientSecret: either(m.OIDCClientSecret, m.OIDCClientSecretWO), TLSKey: either(m.TLSKey, m.TLSKeyWO), Join: m.JoinToken.ValueString(),
	}
	if m.TLS != nil {
		secrets.TLSCert = m.TLS.Cert.ValueString()
	}
	if cloud := cmp.Or(m.Cloud, m.CloudWO); cloud != nil {
		text := func(value types.String) string { return strings.TrimSpace(value.ValueString()) }
		secrets.Cloud = hostspec.Cloud{
			AWSAccessKeyID: text(cloud.AWSAccessKeyID), AWSSecretAccessKey: text(cloud.AWSSecretAccessKey), GoogleCredentials: text(cloud.GoogleCredentials),
			AzureTenantID: text(cloud.AzureTenantID), AzureClientID: text(cloud.AzureClientID), AzureClientSecret: text(cloud.AzureClientSecret),
		}
	}
	return secrets
}

func (m hostModel) hasWarehouse() bool {
	return m.Warehouse != nil && strings.TrimSpace(*m.Warehouse) != ""
}

// A section writes the attributes that are set. hclwrite keeps their text as text.
type section struct{ *hclwrite.Body }

func (s section) text(name string, value *string) {
	if value != nil {
		s.SetAttributeValue(name, cty.StringVal(*value))
	}
}

func (s section) flag(name string, value *bool) {
	if value != nil {
		s.SetAttributeValue(name, cty.BoolVal(*value))
	}
}

func number[T int64 | float64](s section, name string, value *T) {
	if value != nil {
		s.SetAttributeValue(name, cty.NumberFloatVal(float64(*value)))
	}
}

func (s section) list(name string, values []string) {
	if values == nil {
		return
	}
	items := make([]cty.Value, len(values))
	for i, value := range values {
		items[i] = cty.StringVal(value)
	}
	s.SetAttributeValue(name, cty.TupleVal(items))
}

func (s section) block(kind string, labels ...string) section {
	return section{s.AppendNewBlock(kind, labels).Body()}
}

func (m hostModel) configFile() string {
	file := hclwrite.NewEmptyFile()
	top := section{file.Body()}
	top.text("url", m.URL)
	top.text("listen", m.Listen)
	top.text("admin_url", m.AdminURL)
	top.text("admin_listen", m.AdminListen)
	top.text("sandbox_domain", m.SandboxDomain)
	top.list("trusted_proxies", m.TrustedProxies)
	top.list("admins", m.Admins)
	top.text("default_profile", m.DefaultProfile)
	top.list("egress", m.Egress)
	top.text("log_format", m.LogFormat)
	number(top, "max_starts", m.MaxStarts)
	top.text("default_image", m.DefaultImage)
	top.text("package_index", m.PackageIndex)
	top.list("package_egress", m.PackageEgress)
	top.text("job_retention", m.JobRetention)
	number(top, "usage_retention_days", m.UsageRetentionDays)
	number(top, "audit_retention_days", m.AuditRetentionDays)
	number(top, "max_cost_per_hour", m.MaxCostPerHour)
	number(top, "spend_limit", m.SpendLimit)
	if rates, _ := gocty.ToCtyValue(m.CostRates, cty.Map(cty.Number)); m.CostRates != nil {
		top.SetAttributeValue("cost_rates", rates)
	}
	top.text("warehouse", m.Warehouse)
	top.text("warehouse_endpoint", m.WarehouseEndpoint)
	top.text("warehouse_region", m.WarehouseRegion)
	top.text("warehouse_kms_key_arn", m.WarehouseKMSKey)
	top.text("sandbox_role_arn", m.SandboxRoleARN)
	top.flag("vend_credentials", m.VendCredentials)
	top.text("query_runner", m.QueryRunner)
	number(top, "query_pool_size", m.QueryPoolSize)
	top.text("query_timeout", m.QueryTimeout)
	top.text("query_memory", m.QueryMemory)
	number(top, "query_max_rows", m.QueryMaxRows)
	top.text("query_max_bytes", m.QueryMaxBytes)
	top.text("query_extension", m.QueryExtension)
	top.flag("query_allow_unsigned", m.QueryAllowUnsigned)
	if m.TLS != nil {
		tls := top.block("tls")
		tls.text("email", m.TLS.Email)
		tls.text("acme_directory", m.TLS.ACMEDirectory)
		tls.text("http_listen", m.TLS.HTTPListen)
		tls.list("dns_hook", m.TLS.DNSHook)
	}
	if m.OIDC != nil {
		oidc := top.block("oidc")
		oidc.text("issuer", m.OIDC.Issuer)
		oidc.text("client_id", m.OIDC.ClientID)
		oidc.list("scopes", m.OIDC.Scopes)
		oidc.text("groups_claim", m.OIDC.GroupsClaim)
		oidc.list("admin_groups", m.OIDC.AdminGroups)
		oidc.text("workshop", m.OIDC.Workshop)
	}
	runner := top.block("runner", runnerOf(m.Runner))
	runner.text("runtime_class", m.RuntimeClass)
	runner.flag("allow_shared_kernel", m.AllowSharedKernel)
	runner.list("revoked_nodes", slices.Sorted(slices.Values(m.RevokedNodes)))
	node := top.block("node")
	node.flag("spot", m.Spot)
	node.list("never_reach", m.NeverReach)
	node.list("dns_servers", m.DNSServers)
	return string(file.Bytes())
}
