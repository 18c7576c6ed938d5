package convert

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"
)

func (d *deployment) readElbiCosts(s settings) {
	amount := func(r reading) cty.Value {
		number, err := cty.ParseNumberVal(r.text)
		if err != nil || number.AsBigFloat().IsInf() || number.AsBigFloat().MantExp(nil) > 64 || number.AsBigFloat().MantExp(nil) < -64 {
			d.refuse(r.from, "%.80q is not an amount. Write, for example, 2.5.", r.text)
			return cty.Zero
		}
		return number
	}
	for _, key := range []string{"max_cost_per_hour", "spend_limit"} {
		if r := s.text(key, ""); r.text != "" {
			d.hub.set(key, amount(r), r.from)
		}
	}
	written, ok := s.take("cost_rates")
	if !ok {
		return
	}
	mapping := written.value
	if mapping.Kind == yaml.ScalarNode {
		mapping, _ = parseYAML(mapping.Value) // JSON is YAML
	}
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		d.refuse(written.name, `is not a mapping. Write, for example, {"gpu_hour": 1.5}.`)
		return
	}
	inner, rates := newSettings(&d.report), map[string]cty.Value{}
	inner.addMapping(written.name, mapping)
	for _, key := range slices.Sorted(maps.Keys(inner.left)) {
		if r := inner.text(key, ""); r.text != "" {
			rates[key] = amount(r)
		}
	}
	d.hub.set("cost_rates", cty.ObjectVal(rates), written.name)
}
