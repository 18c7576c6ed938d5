package convert_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/sandhub/sandhub/internal/setup/convert"
)

func FuzzConvert(f *testing.F) {
	for _, name := range samples {
		content, err := os.ReadFile("testdata/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(content))
	}
	f.Add("ORDEC_HUB_MEM_LIMIT=2g\nORDEC_HUB_X=${Y:-z}")
	f.Add("compute: {profiles: [&a {name: a, cpu: 1}, {<<: *a, name: b}]}")
	f.Fuzz(func(t *testing.T, input string) {
		if _, err := convert.Read(strings.NewReader(input)); err != nil {
			return
		}
		result, _ := converted(t, input)
		if _, diags := hclsyntax.ParseConfig(result.Terraform, "main.tf", hcl.InitialPos); diags.HasErrors() {
			t.Errorf("%v\nin:\n%s", diags, result.Terraform)
		}
		composeVariables(t, result)
	})
}
