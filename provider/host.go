package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
	"github.com/sandhub/sandhub/internal/setup/remote"
)

// bootTime is how long a machine that the same apply made may take to answer.
const bootTime = 5 * time.Minute

type hostResource struct{ hub connection }

func (r *hostResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.hub, _ = req.ProviderData.(connection)
}

func (*hostResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_host"
}

// Create leaves no state if it fails. The next apply then resumes the set-up,
// where a tainted resource would first be destroyed.
func (*hostResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	resp.Diagnostics.Append(applyHost(ctx, req.Config, &resp.State)...)
}

func (*hostResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.Diagnostics.Append(applyHost(ctx, req.Config, &resp.State)...)
}

func applyHost(ctx context.Context, config tfsdk.Config, state *tfsdk.State) (diags diag.Diagnostics) {
	var m hostModel
	if diags = config.Get(ctx, &m); diags.HasError() {
		return diags
	}
	warn := func(warning string) { diags.AddWarning("Setting up "+m.SSH.Host, warning) }
	if err := m.apply(ctx, warn); err != nil {
		diags.AddError("Cannot set up "+m.SSH.Host, err.Error())
		return diags
	}
	return append(diags, state.Set(ctx, m)...) // the framework leaves out what is write-only
}

func (m *hostModel) apply(ctx context.Context, warn func(string)) error {
	images, err := m.images()
	if err != nil {
		return err
	}
	machine, err := remote.Connect(ctx, m.target(), bootTime)
	if err != nil {
		return err
	}
	defer machine.Close()
	// A first boot may still be mounting volumes, or holding apt's lock.
	kind, err := machine.Run(ctx, nil, nil, "sh", "-c", "! command -v cloud-init >/dev/null || cloud-init status --wait >/dev/null; uname -m")
	architecture := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[kind]
	if err != nil || architecture == "" {
		return errors.Join(fmt.Errorf("the machine must be amd64 or arm64 and let the user be root; it says %q", kind), err)
	}
	m.Architecture = types.StringValue(architecture)
	before, _ := statusOf(ctx, machine) // a damaged machine gets everything again
	if before == nil {
		before = new(hostspec.Status)
	}
	var sqlBinary string
	if m.hasWarehouse() { // first, as it is the one that may be missing
		if sqlBinary, err = m.sqlProgram(architecture).send(ctx, machine, before.SQLBinary); err != nil {
			return err
		}
	}
	binary, err := m.hubProgram(architecture).send(ctx, machine, before.Binary)
	if err != nil {
		return err
	}
	var nodeBinary string
	if node, ok := m.nodeProgram(architecture); ok {
		if nodeBinary, err = node.send(ctx, machine, before.NodeBinary); err != nil {
			return err
		}
	}
	for i, image := range images {
		if image.Archive != "" && before.Images[image.Source] == "" {
			if images[i].Archive, err = uploadFile(ctx, machine, image.Archive); err != nil {
				return err
			}
		}
	}
	request, _ := json.Marshal(hostspec.Request{Spec: hostspec.Spec{Settings: m.settings(), Secrets: m.secrets()}, Images: images, NodeBinary: nodeBinary, SQLBinary: sqlBinary})
	said, err := machine.Run(ctx, bytes.NewReader(request), progressLog{ctx}, binary, "host", "setup", "--request")
	for line := range strings.Lines(said) {
		if warning, ok := strings.CutPrefix(line, hostspec.WarningPrefix); ok {
			warn(strings.TrimSpace(warning))
		}
	}
	if err != nil {
		return err
	}
	after, err := statusOf(ctx, machine)
	if after == nil {
		return errors.Join(errors.New("the machine is not set up after its set-up"), err)
	}
	after.Pending = nil // as planned; the next refresh finds what has gone wrong since
	m.note(ctx, after, sourcesOf(images))
	return nil
}

// send returns the path of the right binary on a machine, given the digest of the one that it has.
func (p program) send(ctx context.Context, machine *remote.Machine, has string) (string, error) {
	want, err := p.digest()
	if err != nil || (has != "" && has == want) {
		return p.installed, err
	}
	content, err := p.content(ctx)
	if err != nil {
		return "", err
	}
	return machine.Upload(ctx, bytes.NewReader(content))
}

func uploadFile(ctx context.Context, machine *remote.Machine, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return machine.Upload(ctx, file)
}

// statusOf returns nil for a machine that is not set up.
func statusOf(ctx context.Context, machine *remote.Machine) (status *hostspec.Status, err error) {
	out, err := machine.Run(ctx, nil, nil, "sh", "-c", `if [ -x "$0" ]; then exec "$0" host status; else echo null; fi`, hostspec.Binary)
	if err == nil {
		err = json.Unmarshal([]byte(out), &status)
	}
	return status, err
}

func (m *hostModel) note(ctx context.Context, status *hostspec.Status, sources []string) {
	repairs := append([]string{}, status.Pending...)
	if status.Settings != m.settings().Digest() {
		repairs = append(repairs, "restore the settings, which another set-up has changed")
	}
	m.BinarySHA256, m.NodeBinarySHA256, m.SQLBinarySHA256 = types.StringValue(status.Binary), types.StringNull(), types.StringNull()
	if _, ok := m.nodeProgram(m.Architecture.ValueString()); ok {
		m.NodeBinarySHA256 = types.StringValue(status.NodeBinary)
	}
	if m.hasWarehouse() {
		m.SQLBinarySHA256 = types.StringValue(status.SQLBinary)
	}
	m.Repairs, _ = types.ListValueFrom(ctx, types.StringType, repairs)
	m.ImageSources, _ = types.SetValueFrom(ctx, types.StringType, append([]string{}, sources...))
	m.JoinTokens, _ = types.MapValueFrom(ctx, types.StringType, status.Invites)
}

func (*hostResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var m hostModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	var status *hostspec.Status
	machine, err := remote.Connect(ctx, m.target(), 0)
	if err == nil {
		defer machine.Close()
		status, err = statusOf(ctx, machine)
	}
	switch {
	case err != nil:
		// Not an error, or a plan could never correct the address or the key in the state.
		resp.Diagnostics.AddWarning("Cannot inspect "+m.SSH.Host, err.Error()+"\n\nThe state is kept as it was.")
	case status == nil:
		resp.State.RemoveResource(ctx)
	default:
		m.note(ctx, status, slices.Sorted(maps.Keys(status.Images)))
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

func (*hostResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var m hostModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	machine, err := remote.Connect(ctx, m.target(), time.Minute)
	if err == nil {
		defer machine.Close()
		_, err = machine.Run(ctx, nil, progressLog{ctx}, "sh", "-c", `[ ! -x "$0" ] || exec "$0" host remove "$1"`,
			hostspec.Binary, fmt.Sprint("--delete-data=", m.DeleteData.ValueBool()))
	}
	if errors.Is(err, remote.ErrUnreachable) {
		err = fmt.Errorf("%w\n\nIf the machine is gone for good, take it out of the state with `terraform state rm`", err)
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot clear "+m.SSH.Host, err.Error())
	}
}

// progressLog shows the set-up's steps under TF_LOG=info.
type progressLog struct{ ctx context.Context }

func (p progressLog) Write(line []byte) (int, error) {
	tflog.Info(p.ctx, strings.TrimSpace(string(line)))
	return len(line), nil
}
