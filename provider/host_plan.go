package provider

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
	"github.com/sandhub/sandhub/internal/setup/remote"
)

// ValidateConfig checks the settings as the hub would. While any value is
// unknown it leaves that to set-up, which checks before it changes anything.
func (*hostResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if dockerInACluster(ctx, req.Config) {
		resp.Diagnostics.AddAttributeError(path.Root("runner"), "Invalid host", hostspec.ErrOneMachine.Error())
		return
	}
	var m hostModel
	if !req.Config.Raw.IsFullyKnown() || req.Config.Get(ctx, &m).HasError() {
		return
	}
	secrets, file := m.secrets(), m.configFile()
	if secrets.TLSCert != "" {
		file = strings.Replace(file, "\ntls {\n", "\ntls {\ncert_file = \"given\"\nkey_file = \"given\"\n", 1)
	}
	_, err := config.Parse("sandhub_host", []byte(file))
	problems := []error{err, m.settings().Check(secrets), m.settings().CheckRevoked(m.RevokedNodes, secrets)}
	if key := m.SSH.HostKey.ValueString(); key != "" {
		_, err := remote.ParseHostKey(key)
		problems = append(problems, err)
	}
	if m.hasWarehouse() {
		problems = append(problems, hostspec.CheckWarehouse(*m.Warehouse))
		if m.URL == nil {
			problems = append(problems, errors.New("a further node has no warehouse. Set it on the hub."))
		}
	}
	if m.URL != nil && secrets.APIToken == "" {
		problems = append(problems, errors.New("a hub needs api_token or api_token_wo. Give the provider block the same"))
	}
	if err := errors.Join(problems...); err != nil {
		resp.Diagnostics.AddError("Invalid host", err.Error())
	}
}

// ModifyPlan plans what the machine should have, so that whatever refresh found
// to be otherwise is a change.
func (r *hostResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		var have hostModel
		if !req.State.Get(ctx, &have).HasError() {
			resp.Diagnostics.Append(warnOfHostEnding(ctx, have, "will end, because "+have.SSH.Host+" is cleared")...)
		}
		return
	}
	set := func(name string, value any) {
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root(name), value)...)
	}
	set("repairs", []string{})
	resp.Diagnostics.Append(warnOfRevoking(ctx, r.hub, req)...)
	resp.Diagnostics.Append(warnOfSwitching(ctx, req)...)
	var want, have hostModel
	if req.State.Raw.IsNull() || !req.Config.Raw.IsFullyKnown() || req.Config.Get(ctx, &want).HasError() || req.State.Get(ctx, &have).HasError() {
		return
	}
	if want.SSH.Host != have.SSH.Host || !want.SSH.Port.Equal(have.SSH.Port) || !want.SSH.HostKey.Equal(have.SSH.HostKey) || !want.Address.Equal(have.Address) {
		return // it may be another machine, of which nothing is known
	}
	binary, err := want.hubProgram(have.Architecture.ValueString()).digest()
	if err != nil {
		resp.Diagnostics.AddAttributeError(path.Root("binary"), "Cannot read sandhub's binary", err.Error())
		return
	}
	var nodeBinary, sqlBinary *string
	if node, ok := want.nodeProgram(have.Architecture.ValueString()); ok {
		digest, err := node.digest()
		if err != nil {
			resp.Diagnostics.AddAttributeError(path.Root("node_binary"), "Cannot read sandhub-node", err.Error())
			return
		}
		nodeBinary = &digest
	}
	if want.hasWarehouse() {
		digest, err := want.sqlProgram(have.Architecture.ValueString()).digest()
		if err != nil {
			resp.Diagnostics.AddAttributeError(path.Root("sql_binary"), "Cannot read sandhub-sql", err.Error())
			return
		}
		sqlBinary = &digest
	}
	images, err := want.images()
	if err != nil {
		resp.Diagnostics.AddAttributeError(path.Root("images"), "Cannot read an image archive", err.Error())
		return
	}
	set("architecture", have.Architecture)
	set("binary_sha256", binary)
	set("node_binary_sha256", nodeBinary)
	set("sql_binary_sha256", sqlBinary)
	set("image_sources", sourcesOf(images))
	if len(have.Repairs.Elements()) == 0 && want.settings().Digest() == have.settings().Digest() {
		set("join_tokens", have.JoinTokens)
	} else if len(want.Nodes) == 0 {
		set("join_tokens", map[string]string{})
	} else {
		set("join_tokens", types.MapUnknown(types.StringType))
	}
}

func sourcesOf(images []hostspec.Image) []string {
	sources := map[string]bool{}
	for _, image := range images {
		sources[image.Source] = true
	}
	return append([]string{}, slices.Sorted(maps.Keys(sources))...)
}
