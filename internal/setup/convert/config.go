package convert

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

func (d *deployment) configFile() []byte {
	file := hclwrite.NewEmptyFile()
	top := file.Body()
	d.hub.writeTo(top)
	d.writeRunner(block(top, "runner", "nomad"))
	block(top, "node")
	for _, p := range d.profiles {
		p.writeTo(block(top, "profile", p.name))
	}
	if d.workshop != nil {
		body := block(top, "workshop", d.workshop.name)
		body.SetAttributeValue("profiles", cty.TupleVal([]cty.Value{cty.StringVal(d.profiles[0].name)}))
		d.workshop.writeTo(body)
	}

	var todo []string
	if _, ok := d.hub.find("url"); !ok {
		todo = append(todo, "Set url to where people reach the hub.")
	}
	if d.workshop != nil {
		todo = append(todo, "Give the hub ORDEC_HUB_WORKSHOP_KEY's value in SANDHUB_WORKSHOP_KEY.")
	}
	if d.hasAdminKey {
		todo = append(todo, "Give the hub ORDEC_HUB_ADMIN_KEY's value in SANDHUB_ADMIN_KEY.")
	}
	return append(d.heading(todo), file.Bytes()...)
}

func (d *deployment) writeRunner(body *hclwrite.Body) {
	d.runner.writeTo(body)
	if d.sharedKernel {
		body.SetAttributeValue("allow_shared_kernel", cty.True)
	}
}

// writeTo leaves the quoting to hclwrite, so that ${ and %{ stay text.
func (a attributes) writeTo(body *hclwrite.Body) {
	for _, each := range a {
		body.SetAttributeValue(each.name, each.value)
	}
}

func block(parent *hclwrite.Body, kind string, labels ...string) *hclwrite.Body {
	if len(parent.Blocks())+len(parent.Attributes()) > 0 {
		parent.AppendNewline()
	}
	return parent.AppendNewBlock(kind, labels).Body()
}

// heading is the comment with which each form starts.
func (d *deployment) heading(todo []string) []byte {
	var dropped []string
	for _, each := range d.dropped {
		dropped = append(dropped, each.name+": "+each.why)
	}
	text := fmt.Appendf(nil, "# Converted from the settings of %s.\n", d.source)
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			text = fmt.Appendf(text, "#\n# %s:\n#   %s\n", title, strings.Join(lines, "\n#   "))
		}
	}
	section("No equivalent", dropped)
	section("What differs", d.notes)
	section("To do", todo)
	return append(text, '\n')
}
