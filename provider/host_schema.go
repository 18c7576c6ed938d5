package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// hostModel is read only once every value is known. Before that, the plan is
// handled attribute by attribute.
type hostModel struct {
	SSH        sshModel     `tfsdk:"ssh"`
	Binary     *binaryModel `tfsdk:"binary"`
	NodeBinary *binaryModel `tfsdk:"node_binary"`
	SQLBinary  *binaryModel `tfsdk:"sql_binary"`
	Images     []imageModel `tfsdk:"images"`

	URL               *string    `tfsdk:"url"`
	Listen            *string    `tfsdk:"listen"`
	AdminURL          *string    `tfsdk:"admin_url"`
	AdminListen       *string    `tfsdk:"admin_listen"`
	SandboxDomain     *string    `tfsdk:"sandbox_domain"`
	TrustedProxies    []string   `tfsdk:"trusted_proxies"`
	Admins            []string   `tfsdk:"admins"`
	DefaultProfile    *string    `tfsdk:"default_profile"`
	Egress            []string   `tfsdk:"egress"`
	MaxStarts         *int64     `tfsdk:"max_starts"`
	LogFormat         *string    `tfsdk:"log_format"`
	Runner            *string    `tfsdk:"runner"`
	RuntimeClass      *string    `tfsdk:"runtime_class"`
	AllowSharedKernel *bool      `tfsdk:"allow_shared_kernel"`
	TLS               *tlsModel  `tfsdk:"tls"`
	OIDC              *oidcModel `tfsdk:"oidc"`

	DefaultImage       *string            `tfsdk:"default_image"`
	BuildDefaultImage  types.Bool         `tfsdk:"build_default_image"`
	PackageIndex       *string            `tfsdk:"package_index"`
	PackageEgress      []string           `tfsdk:"package_egress"`
	JobRetention       *string            `tfsdk:"job_retention"`
	UsageRetentionDays *int64             `tfsdk:"usage_retention_days"`
	AuditRetentionDays *int64             `tfsdk:"audit_retention_days"`
	CostRates          map[string]float64 `tfsdk:"cost_rates"`
	MaxCostPerHour     *float64           `tfsdk:"max_cost_per_hour"`
	SpendLimit         *float64           `tfsdk:"spend_limit"`

	Warehouse          *string `tfsdk:"warehouse"`
	WarehouseEndpoint  *string `tfsdk:"warehouse_endpoint"`
	WarehouseRegion    *string `tfsdk:"warehouse_region"`
	WarehouseKMSKey    *string `tfsdk:"warehouse_kms_key_arn"`
	SandboxRoleARN     *string `tfsdk:"sandbox_role_arn"`
	VendCredentials    *bool   `tfsdk:"vend_credentials"`
	QueryRunner        *string `tfsdk:"query_runner"`
	QueryPoolSize      *int64  `tfsdk:"query_pool_size"`
	QueryTimeout       *string `tfsdk:"query_timeout"`
	QueryMemory        *string `tfsdk:"query_memory"`
	QueryMaxRows       *int64  `tfsdk:"query_max_rows"`
	QueryMaxBytes      *string `tfsdk:"query_max_bytes"`
	QueryExtension     *string `tfsdk:"query_extension"`
	QueryAllowUnsigned *bool   `tfsdk:"query_allow_unsigned"`

	Spot       *bool    `tfsdk:"spot"`
	NeverReach []string `tfsdk:"never_reach"`
	DNSServers []string `tfsdk:"dns_servers"`

	Runtimes     []string     `tfsdk:"runtimes"`
	RunscFlags   []string     `tfsdk:"runsc_flags"`
	Mirror       types.String `tfsdk:"mirror"`
	Storage      types.String `tfsdk:"storage"`
	Address      types.String `tfsdk:"address"`
	Nodes        []string     `tfsdk:"nodes"`
	RevokedNodes []string     `tfsdk:"revoked_nodes"`
	JoinToken    types.String `tfsdk:"join_token"`
	DeleteData   types.Bool   `tfsdk:"delete_data"`

	APIToken           types.String `tfsdk:"api_token"`
	APITokenWO         types.String `tfsdk:"api_token_wo"`
	AdminKey           types.String `tfsdk:"admin_key"`
	AdminKeyWO         types.String `tfsdk:"admin_key_wo"`
	OIDCClientSecret   types.String `tfsdk:"oidc_client_secret"`
	OIDCClientSecretWO types.String `tfsdk:"oidc_client_secret_wo"`
	TLSKey             types.String `tfsdk:"tls_key"`
	TLSKeyWO           types.String `tfsdk:"tls_key_wo"`
	Cloud              *cloudModel  `tfsdk:"cloud_credentials"`
	CloudWO            *cloudModel  `tfsdk:"cloud_credentials_wo"`
	SecretsVersion     types.String `tfsdk:"secrets_version"`

	Architecture     types.String `tfsdk:"architecture"`
	BinarySHA256     types.String `tfsdk:"binary_sha256"`
	NodeBinarySHA256 types.String `tfsdk:"node_binary_sha256"`
	SQLBinarySHA256  types.String `tfsdk:"sql_binary_sha256"`
	ImageSources     types.Set    `tfsdk:"image_sources"`
	Repairs          types.List   `tfsdk:"repairs"`
	JoinTokens       types.Map    `tfsdk:"join_tokens"`
}

type sshModel struct {
	Host       string       `tfsdk:"host"`
	Port       types.Int64  `tfsdk:"port"`
	User       types.String `tfsdk:"user"`
	PrivateKey types.String `tfsdk:"private_key"`
	HostKey    types.String `tfsdk:"host_key"`
}

type binaryModel struct {
	Path   types.String `tfsdk:"path"`
	URL    types.String `tfsdk:"url"`
	SHA256 types.String `tfsdk:"sha256"`
}

type cloudModel struct {
	AWSAccessKeyID     types.String `tfsdk:"aws_access_key_id"`
	AWSSecretAccessKey types.String `tfsdk:"aws_secret_access_key"`
	GoogleCredentials  types.String `tfsdk:"google_credentials"`
	AzureTenantID      types.String `tfsdk:"azure_tenant_id"`
	AzureClientID      types.String `tfsdk:"azure_client_id"`
	AzureClientSecret  types.String `tfsdk:"azure_client_secret"`
}

type imageModel struct {
	Archive   types.String `tfsdk:"archive"`
	Reference types.String `tfsdk:"reference"`
	Username  types.String `tfsdk:"username"`
	Password  types.String `tfsdk:"password"`
}

type tlsModel struct {
	Cert          types.String `tfsdk:"cert"`
	Email         *string      `tfsdk:"email"`
	ACMEDirectory *string      `tfsdk:"acme_directory"`
	HTTPListen    *string      `tfsdk:"http_listen"`
	DNSHook       []string     `tfsdk:"dns_hook"`
}

type oidcModel struct {
	Issuer      *string  `tfsdk:"issuer"`
	ClientID    *string  `tfsdk:"client_id"`
	Scopes      []string `tfsdk:"scopes"`
	GroupsClaim *string  `tfsdk:"groups_claim"`
	AdminGroups []string `tfsdk:"admin_groups"`
	Workshop    *string  `tfsdk:"workshop"`
}

func (*hostResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	type attributes = map[string]schema.Attribute
	text := func(description string, checks ...validator.String) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: checks}
	}
	required := func(description string) schema.Attribute {
		return schema.StringAttribute{Required: true, MarkdownDescription: description}
	}
	secret := func(description string, checks ...validator.String) schema.Attribute {
		return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description, Validators: checks}
	}
	list := func(description string) schema.Attribute {
		return schema.ListAttribute{ElementType: types.StringType, Optional: true, MarkdownDescription: description}
	}
	flag := func(description string) schema.Attribute {
		return schema.BoolAttribute{Optional: true, MarkdownDescription: description}
	}
	object := func(description string, nested attributes) schema.Attribute {
		return schema.SingleNestedAttribute{Optional: true, MarkdownDescription: description, Attributes: nested}
	}
	sibling := func(name string) path.Expression { return path.MatchRelative().AtParent().AtName(name) }
	program := attributes{
		"path":   text("A local file.", stringvalidator.ExactlyOneOf(sibling("url"))),
		"url":    text("Fetched by the provider.", stringvalidator.AlsoRequires(sibling("sha256"))),
		"sha256": text("Of what `url` gives."),
	}
	cloud := func(description string, writeOnly bool, checks ...validator.Object) schema.Attribute {
		nested := attributes{}
		for name, what := range map[string]string{
			"aws_access_key_id": "For S3, or a store like it.", "aws_secret_access_key": "That key's secret.",
			"google_credentials": "The JSON of a service account's key.",
			"azure_tenant_id":    "A service principal's tenant.", "azure_client_id": "Its id.", "azure_client_secret": "Its secret.",
		} {
			nested[name] = schema.StringAttribute{Optional: true, Sensitive: true, WriteOnly: writeOnly, MarkdownDescription: what}
		}
		return schema.SingleNestedAttribute{Optional: true, Sensitive: true, WriteOnly: writeOnly, MarkdownDescription: description, Attributes: nested, Validators: checks}
	}

	all := attributes{
		"ssh": schema.SingleNestedAttribute{Required: true, MarkdownDescription: "How to reach the machine.", Attributes: attributes{
			"host":        required("Its name or address. A change moves nothing: the old machine is left as it is."),
			"port":        schema.Int64Attribute{Optional: true, MarkdownDescription: "Default: 22."},
			"user":        text("Default: `root`. Any other needs `sudo` without a password."),
			"private_key": secret("In PEM. Default: the keys of the SSH agent."),
			"host_key":    text("The machine's public key, as in a `.pub` file. Default: the one in `~/.ssh/known_hosts`."),
		}},
		"binary":      object("The Linux `sandhub` to install. Default: the one beside the provider, for the machine's architecture.", program),
		"node_binary": object("The Linux `sandhub-node` to install, of the same version as `binary`. Default: the one beside the provider; if `binary` is set, a copy of that, with which sandboxes start a little slower.", program),
		"sql_binary":  object("The Linux `sandhub-sql` to install for a `warehouse`, of the same version as `binary`. Default: the one beside the provider, if it has one for the machine's architecture.", program),
		"images": schema.ListNestedAttribute{Optional: true, MarkdownDescription: "Images to put on the machine.", NestedObject: schema.NestedAttributeObject{Attributes: attributes{
			"archive":   text("A local file from `docker save`, uploaded when its content changes.", stringvalidator.ExactlyOneOf(sibling("reference"))),
			"reference": text("Pulled by the machine, once. To get a newer image, change the tag or the digest."),
			"username":  text("For the registry.", stringvalidator.AlsoRequires(sibling("password"), sibling("reference"))),
			"password":  secret("For the registry. It is not kept on the machine."),
		}}},

		"url":                 text("Where people reach the hub. A hub needs it, and a further node has `join_token` instead.", stringvalidator.ExactlyOneOf(sibling("join_token"))),
		"listen":              text("Default: every address, on the URL's port."),
		"admin_url":           text("The origin of the admin's pages. Default: port 8443 of the same name."),
		"admin_listen":        text("Default: `admin_url`'s port."),
		"sandbox_domain":      text("Gives each sandbox its own origin. It needs a wildcard certificate."),
		"trusted_proxies":     list("The addresses of proxies that end TLS in front of the hub."),
		"admins":              list("The names that can log in with `admin_key`."),
		"default_profile":     text("What a workshop with no `profiles` offers."),
		"egress":              list("The most that any sandbox may reach."),
		"max_starts":          schema.Int64Attribute{Optional: true, MarkdownDescription: "How many sandboxes start at once. Default: 10."},
		"log_format":          text("`text` or `json`."),
		"runner":              text("`nomad` (the default), or `docker` for one machine with no Nomad. A change ends every sandbox, and keeps the hub's data.", stringvalidator.OneOf(nomadRunner, dockerRunner)),
		"runtime_class":       text("`kata` (the default), `gvisor` or `runc`, for profiles that name none."),
		"allow_shared_kernel": flag("Lets profiles use `runc`."),
		"tls": object("Default: a certificate by ACME, if `url` is https.", attributes{
			"cert":           text("A certificate chain in PEM, in place of ACME. It needs `tls_key`."),
			"email":          text("For the certificate authority."),
			"acme_directory": text("Default: Let's Encrypt."),
			"http_listen":    text("For plain HTTP, or `off`. Default: port 80."),
			"dns_hook":       list("A command on the machine that answers DNS challenges."),
		}),
		"oidc": object("Signing in with OpenID Connect.", attributes{
			"issuer":       required("The provider's URL."),
			"client_id":    required("The hub's id there."),
			"scopes":       list("Default: `profile` and `email`."),
			"groups_claim": text("Default: `groups`."),
			"admin_groups": list("Their members are admins."),
			"workshop":     text("The workshop that anybody with an account may join."),
		}),

		"default_image":        text("For profiles that name none."),
		"build_default_image":  flag("Builds sandhub's kernel image on the machine, and makes it the `default_image` if that is unset. Each machine builds its own, so for a cluster put one archive in `images` instead."),
		"package_index":        text("Where notebooks' packages come from. Default: PyPI."),
		"package_egress":       list("What an install may reach besides the index's own host."),
		"job_retention":        text("How long a job's result is kept. Default: `24h`."),
		"usage_retention_days": schema.Int64Attribute{Optional: true, MarkdownDescription: "How long what a sandbox cost is kept. Default: for ever."},
		"audit_retention_days": schema.Int64Attribute{Optional: true, MarkdownDescription: "How long an entry of the audit log is kept. Default: for ever."},
		"cost_rates":           schema.MapAttribute{ElementType: types.Float64Type, Optional: true, MarkdownDescription: "Any of `cpu_core_hour`, `memory_gib_hour`, `gpu_hour` and `spot_multiplier`."},
		"max_cost_per_hour":    schema.Float64Attribute{Optional: true, MarkdownDescription: "A profile that costs more is never offered."},
		"spend_limit":          schema.Float64Attribute{Optional: true, MarkdownDescription: "Raises an alert if 30 days cost more."},

		"warehouse":             text("A folder on the machine, or one in S3, GCS or Azure, such as `s3://acme/warehouse`. See [the warehouse](../warehouse.md)."),
		"warehouse_endpoint":    text("In place of the cloud's own, such as MinIO's URL."),
		"warehouse_region":      text("The bucket's, in S3. Default: `us-east-1`."),
		"warehouse_kms_key_arn": text("Lets a sandbox's session decrypt with that key."),
		"sandbox_role_arn":      text("Gives each sandbox a credential of this role, narrowed to the warehouse."),
		"vend_credentials":      flag("Gives each sandbox a credential for a warehouse in GCS or Azure."),
		"query_runner":          text("`worker` (the default), or `inprocess` if `binary` includes DuckDB."),
		"query_pool_size":       schema.Int64Attribute{Optional: true, MarkdownDescription: "How many queries run at once. Default: 2."},
		"query_timeout":         text("Seconds, or a duration such as `5m`. Default: 300."),
		"query_memory":          text("For each query. Default: `1Gi`."),
		"query_max_rows":        schema.Int64Attribute{Optional: true, MarkdownDescription: "Where a result is cut. Default: a million."},
		"query_max_bytes":       text("Where a result is cut. Default: `256Mi`."),
		"query_extension":       text("A build of DuckDB's `httpfs` that is on the machine. Default: DuckDB's own, which set-up fetches."),
		"query_allow_unsigned":  flag("For a `query_extension` that DuckDB has not signed."),
		"cloud_credentials": cloud("The hub's own identity, to read the warehouse and to vend credentials. Default: the machine's, such as an instance's role.",
			false, objectvalidator.ConflictsWith(sibling("cloud_credentials_wo"))),
		"cloud_credentials_wo": cloud("`cloud_credentials`, kept out of the plan and the state.", true),

		"spot":          flag("Marks the node as spot."),
		"never_reach":   list("Networks that no egress rule opens."),
		"dns_servers":   list("For sandboxes that have egress. Default: the machine's."),
		"runtimes":      list("Runtime classes to install besides `runtime_class`. A further node also gets the hub's."),
		"runsc_flags":   list("Flags for gVisor."),
		"mirror":        text("For closed networks: `https://HOST/PATH` is fetched from this URL plus `/HOST/PATH`."),
		"storage":       text("The size of Docker's storage, if one has to be made. Default: three quarters of what is free."),
		"address":       text("In a cluster, the IP address at which the other machines reach this one."),
		"nodes":         schema.SetAttribute{ElementType: types.StringType, Optional: true, MarkdownDescription: "On a hub, the names of further nodes. Each gets one of `join_tokens`."},
		"revoked_nodes": schema.SetAttribute{ElementType: types.StringType, Optional: true, MarkdownDescription: "On a hub, the names of nodes that are lost or no longer trusted. Their sandboxes end. See [revoking a node](../host.md#revoking-a-node)."},
		"join_token":    secret("Makes the machine a further node of the hub that issued it."),
		"delete_data":   flag("Lets a destroy delete the hub's database too. It must be applied before the destroy."),

		"secrets_version": text("Change it to send write-only secrets again."),

		"architecture":       schema.StringAttribute{Computed: true, MarkdownDescription: "`amd64` or `arm64`."},
		"binary_sha256":      schema.StringAttribute{Computed: true, MarkdownDescription: "Of the machine's `sandhub`."},
		"node_binary_sha256": schema.StringAttribute{Computed: true, MarkdownDescription: "Of the machine's `sandhub-node`, if the provider has one to upload."},
		"sql_binary_sha256":  schema.StringAttribute{Computed: true, MarkdownDescription: "Of the machine's `sandhub-sql`, if it has a `warehouse`."},
		"image_sources":      schema.SetAttribute{ElementType: types.StringType, Computed: true, MarkdownDescription: "The checksums of the archives, and the references, whose images the machine has."},
		"repairs":            schema.ListAttribute{ElementType: types.StringType, Computed: true, MarkdownDescription: "What refresh found to be wrong. An apply empties it."},
		"join_tokens":        schema.MapAttribute{ElementType: types.StringType, Computed: true, Sensitive: true, MarkdownDescription: "A `join_token` for each of `nodes`."},
	}
	for name, what := range map[string]string{
		"api_token": "The API's token, which the provider block needs too.", "admin_key": "The admins' key.",
		"oidc_client_secret": "For `oidc`.", "tls_key": "The key of `tls.cert`, in PEM.",
	} {
		all[name] = secret(what, stringvalidator.ConflictsWith(sibling(name+"_wo")))
		all[name+"_wo"] = schema.StringAttribute{Optional: true, Sensitive: true, WriteOnly: true, MarkdownDescription: "`" + name + "`, kept out of the plan and the state."}
	}
	resp.Schema = schema.Schema{MarkdownDescription: "A Debian or Ubuntu machine, set up over SSH as a hub or as a further node.", Attributes: all}
}
