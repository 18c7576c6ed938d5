package provider

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/definition/prefix"
)

func hostState(t *testing.T, key string, more map[string]any) tfsdk.State {
	var schema resource.SchemaResponse
	new(hostResource).Schema(t.Context(), resource.SchemaRequest{}, &schema)
	state := tfsdk.State{Schema: schema.Schema, Raw: tftypes.NewValue(schema.Schema.Type().TerraformType(t.Context()), nil)}
	values := map[string]any{"nodes": []string{"second"}, "ssh": sshModel{Host: "lab.test", HostKey: types.StringValue(key)}, "binary": binaryModel{}}
	maps.Copy(values, more)
	for name, value := range values {
		if diags := state.SetAttribute(t.Context(), path.Root(name), value); diags.HasError() {
			t.Fatal(diags)
		}
	}
	return state
}

func TestAReinstalledHostIsPlannedAsUnknown(t *testing.T) {
	for key, unknown := range map[string]bool{"old": false, "new": true} {
		req := resource.ModifyPlanRequest{
			State:  hostState(t, "old", map[string]any{"join_tokens": map[string]string{"second": "token"}}),
			Config: tfsdk.Config(hostState(t, key, nil)),
			Plan:   tfsdk.Plan(hostState(t, key, map[string]any{"join_tokens": types.MapUnknown(types.StringType)})),
		}
		resp := resource.ModifyPlanResponse{Plan: req.Plan}
		new(hostResource).ModifyPlan(t.Context(), req, &resp)
		var tokens types.Map
		resp.Diagnostics.Append(resp.Plan.GetAttribute(t.Context(), path.Root("join_tokens"), &tokens)...)
		if resp.Diagnostics.HasError() || tokens.IsUnknown() != unknown {
			t.Errorf("the %s key plans %v: %v", key, tokens, resp.Diagnostics)
		}
	}
}

func TestOnlyAWarehouseNeedsSandhubSQL(t *testing.T) {
	for warehouse, want := range map[string]string{"": "", "/srv/warehouse": "scripts/build-sql arm64"} {
		planned := hostState(t, "key", map[string]any{"warehouse": warehouse})
		req := resource.ModifyPlanRequest{State: hostState(t, "key", map[string]any{"architecture": "arm64"}), Config: tfsdk.Config(planned), Plan: tfsdk.Plan(planned)}
		resp := resource.ModifyPlanResponse{Plan: req.Plan}
		new(hostResource).ModifyPlan(t.Context(), req, &resp)
		if resp.Diagnostics.HasError() != (want != "") || !strings.Contains(fmt.Sprint(resp.Diagnostics), want) {
			t.Errorf("the warehouse %q gives %v, want %q", warehouse, resp.Diagnostics, want)
		}
	}
}

func TestAHostsWarehouseSettingsReachTheHub(t *testing.T) {
	const key, role = "arn:aws:kms:eu-west-1:111122223333:key/1234", "arn:aws:iam::111122223333:role/sandbox"
	var m hostModel
	diags := hostState(t, "key", map[string]any{
		"warehouse": "s3://acme/warehouse", "warehouse_endpoint": "https://minio.test", "warehouse_region": "eu-west-1", "warehouse_kms_key_arn": key,
		"sandbox_role_arn": role, "vend_credentials": true, "query_runner": "worker", "query_pool_size": 3, "query_timeout": "60", "query_memory": "2Gi",
		"query_max_rows": 1_000_000_000_000, "query_max_bytes": "1Mi", "query_extension": "/opt/httpfs.duckdb_extension", "query_allow_unsigned": true,
	}).Get(t.Context(), &m)
	cfg, err := config.Parse("host", []byte(m.configFile()))
	if err != nil || diags.HasError() {
		t.Fatal(err, diags)
	}
	folder, _ := prefix.Parse("s3://acme/warehouse")
	want := config.Data{
		WarehousePrefix: folder, WarehouseEndpoint: "https://minio.test", WarehouseRegion: "eu-west-1", WarehouseKMSKey: key,
		SandboxRoleARN: role, VendCredentials: true, QueryRunner: "worker", QueryPoolSize: 3, QueryTimeout: time.Minute, QueryMemoryBytes: 2 << 30,
		QueryMaxRows: 1e12, QueryMaxBytes: 1 << 20, QueryExtension: "/opt/httpfs.duckdb_extension", QueryAllowUnsigned: true,
	}
	if cfg.Data != want {
		t.Errorf("got %+v, want %+v", cfg.Data, want)
	}
}
