package convert_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/setup/convert"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// syntax is text made of what means something in HCL, YAML or a .env.
var syntax = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"$", "${", "%", "%{", "{", "}", `"`, "'", `\`, "\n", "\r", "\u2028", "#", "/*", "<<EOT", "=", ": ", "- ", "[", "]", ",", "&a ", "*a", "é", "x", "0", " ",
}), 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })

func terraformBody(t *rapid.T, result *convert.Result) *hclsyntax.Body {
	file, diags := hclsyntax.ParseConfig(result.Terraform, "main.tf", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatalf("%v\nin:\n%s", diags, result.Terraform)
	}
	return file.Body.(*hclsyntax.Body)
}

func TestTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := "a" + syntax.Draw(t, "group") + "z"
		quotedGroup, _ := json.Marshal(group)
		quotedKey, _ := json.Marshal("k" + syntax.Draw(t, "unknown key"))
		result, cfg := converted(t, fmt.Sprintf(`compute: {%s: 1, profiles: [{name: a, allowedGroups: [%s]}]}`, quotedKey, quotedGroup))

		if got := cfg.Profiles["a"].Spec.AllowedGroups; !slices.Equal(got, []string{group}) {
			t.Fatalf("the config file has %q", got)
		}
		blocks := terraformBody(t, result).Blocks
		got, diags := blocks[len(blocks)-1].Body.Attributes["allowed_groups"].Expr.Value(nil)
		if diags.HasErrors() || got.AsValueSlice()[0].AsString() != group {
			t.Fatalf("Terraform has %#v: %v", got, diags)
		}
	})
}

func TestDockerSizesAreBinary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Int64Range(8, 4096).Draw(t, "number")
		unit := rapid.SampledFrom([]string{"m", "M", "MB", "g", "G", " GB", "Gi", "GiB"}).Draw(t, "unit")
		want := number << 20
		if strings.ContainsAny(unit, "gG") {
			want <<= 10
		}
		if _, cfg := converted(t, fmt.Sprintf("ORDEC_HUB_MEM_LIMIT=%d%s", number, unit)); cfg.Profiles["ordec"].MemoryBytes != want {
			t.Fatalf("got %d bytes, want %d", cfg.Profiles["ordec"].MemoryBytes, want)
		}
	})
}

func TestTheSpellingOfAnEnvFileDoesNotMatter(t *testing.T) {
	plain := sample(t, "ordec.env")
	want, _ := converted(t, plain)
	forms := rapid.SampledFrom([]string{"%s=%s\n", "export %s=%s\r\n", "  %s = %s  \n\n", "%s='%s'\n", "%s=\"%s\" # why\n", "%s=%s # why\n"})
	rapid.Check(t, func(t *rapid.T) {
		var input strings.Builder
		for _, line := range rapid.Permutation(strings.Split(plain, "\n")).Draw(t, "order") {
			if name, value, ok := strings.Cut(line, "="); ok {
				fmt.Fprintf(&input, forms.Draw(t, "form"), name, value)
			}
		}
		if got, _ := converted(t, input.String()); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\nbecame\n%s", &input, got.Config)
		}
	})
}

func TestADamagedFileIsRefusedOrValid(t *testing.T) {
	for _, name := range samples {
		whole := sample(t, name)
		rapid.Check(t, func(t *rapid.T) {
			from := rapid.IntRange(0, len(whole)).Draw(t, "from")
			to := min(len(whole), from+rapid.IntRange(0, 30).Draw(t, "cut"))
			input := whole[:from] + syntax.Draw(t, "damage") + whole[to:]
			if _, err := convert.Read(strings.NewReader(input)); err == nil {
				result, _ := converted(t, input)
				terraformBody(t, result)
			}
		})
	}
}
