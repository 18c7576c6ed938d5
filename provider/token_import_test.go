package provider

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestATokenIsNotImportedFromAnUnknownHub(t *testing.T) {
	token := &tokenResource{definition{kind: "token", hub: connection{unknown: true}}}
	var schema resource.SchemaResponse
	token.Schema(t.Context(), resource.SchemaRequest{}, &schema)
	resp := resource.ImportStateResponse{State: tfsdk.State{Schema: schema.Schema, Raw: tftypes.NewValue(schema.Schema.Type().TerraformType(t.Context()), nil)}}
	token.ImportState(t.Context(), resource.ImportStateRequest{ID: "abc"}, &resp)
	if !strings.Contains(fmt.Sprint(resp.Diagnostics.Errors()), "known only after apply") {
		t.Errorf("got %v", resp.Diagnostics)
	}
}
