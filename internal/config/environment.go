package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// functions are all that a file may call. What they return is a value, and is never parsed as HCL.
var functions = &hcl.EvalContext{Functions: map[string]function.Function{
	"env": function.New(&function.Spec{
		Params:   []function.Parameter{{Name: "name", Type: cty.String}},
		VarParam: &function.Parameter{Name: "default", Type: cty.String},
		Type:     function.StaticReturnType(cty.String),
		Impl:     envText,
	}),
	"env_list": function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		Type:   function.StaticReturnType(cty.List(cty.String)),
		Impl:   envList,
	}),
}}

var secretName = regexp.MustCompile(`^SANDHUB_(\w+_)?(KEY|TOKEN|SECRET)$`)

// variable refuses the hub's secrets, since pages and messages quote settings.
func variable(name cty.Value) (string, error) {
	if secretName.MatchString(name.AsString()) {
		return "", fmt.Errorf("%s is named like the hub's secrets, which it reads by itself. Remove this, or use another name", name.AsString())
	}
	return strings.TrimSpace(os.Getenv(name.AsString())), nil
}

func envText(args []cty.Value, _ cty.Type) (cty.Value, error) {
	if len(args) > 2 {
		return cty.NilVal, errors.New(`it takes a name and one default. Write, for example, env("MEMORY", "1Gi")`)
	}
	text, err := variable(args[0])
	if text == "" && len(args) == 2 {
		return args[1], err
	}
	return cty.StringVal(text), err
}

func envList(args []cty.Value, _ cty.Type) (cty.Value, error) {
	text, err := variable(args[0])
	var items []cty.Value
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, cty.StringVal(item))
		}
	}
	if items == nil {
		return cty.ListValEmpty(cty.String), err
	}
	return cty.ListVal(items), err
}
