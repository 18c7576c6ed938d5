package config

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

// readDefinitions passes each block through the validation that the API and
// Terraform use too.
func readDefinitions[T any](kind string, blocks []block, into map[string]T, parse func(string, fields.Input) (T, error)) error {
	var errs []error
	for _, b := range blocks {
		if _, twice := into[b.Name]; twice {
			errs = append(errs, fmt.Errorf("%s %q is defined twice. Remove or rename one.", kind, b.Name))
		}
		values, err := bodyValues(b.Body.(*hclsyntax.Body))
		if err == nil {
			into[b.Name], err = parse(b.Name, fields.Input{Values: values})
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// bodyValues takes `app { … }` to mean the same as `app = { … }`.
func bodyValues(body *hclsyntax.Body) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	var errs []error
	for name, attribute := range body.Attributes {
		value, diags := attribute.Expr.Value(functions)
		if diags.HasErrors() {
			errs = append(errs, diags.Errs()...)
			continue
		}
		encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", attribute.SrcRange, err))
		}
		values[name] = encoded
	}
	for _, nested := range body.Blocks {
		if values[nested.Type] != nil || len(nested.Labels) > 0 {
			errs = append(errs, fmt.Errorf("%s: write %s once, with no label", nested.TypeRange, nested.Type))
		}
		inner, err := bodyValues(nested.Body)
		if err == nil {
			values[nested.Type], err = json.Marshal(inner)
		}
		errs = append(errs, err)
	}
	return values, errors.Join(errs...)
}
