package convert

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// terraform needs a deployment that has been validated.
func (d *deployment) terraform() []byte {
	file := hclwrite.NewEmptyFile()
	top := file.Body()
	block(block(top, "terraform"), "required_providers").SetAttributeValue("sandhub",
		cty.ObjectVal(map[string]cty.Value{"source": cty.StringVal("sandhub/sandhub")}))
	d.writeVariables(top)

	url := reference("var", "url")
	if known, ok := d.hub.find("url"); ok {
		url = hclwrite.TokensForValue(known.value)
	}
	provider := block(top, "provider", "sandhub")
	provider.SetAttributeRaw("endpoint", url)
	provider.SetAttributeRaw("token", reference("var", "api_token"))
	d.writeHost(block(top, "resource", "sandhub_host", "hub"), url)

	var labels []string
	var names []hclwrite.Tokens
	for _, p := range d.profiles {
		label := resourceLabel(p.name, labels)
		labels, names = append(labels, label), append(names, reference("sandhub_profile", label, "name"))
		body := block(top, "resource", "sandhub_profile", label)
		body.SetAttributeValue("name", cty.StringVal(p.name))
		p.writeTo(body)
		body.AppendNewline()
		body.SetAttributeRaw("depends_on", hclwrite.TokensForTuple([]hclwrite.Tokens{reference("sandhub_host", "hub")}))
	}
	if d.workshop != nil {
		body := block(top, "resource", "sandhub_workshop", d.workshop.name)
		body.SetAttributeValue("name", cty.StringVal(d.workshop.name))
		body.SetAttributeRaw("key", reference("var", "workshop_key"))
		body.SetAttributeRaw("profiles", hclwrite.TokensForTuple(names))
		d.workshop.writeTo(body)
		block(top, "output", "join_url").SetAttributeRaw("value", reference("sandhub_workshop", d.workshop.name, "join_url"))
	}
	return append(d.heading([]string{"Give a value to each variable that has no default."}), file.Bytes()...)
}

func (d *deployment) writeVariables(top *hclwrite.Body) {
	variable := func(name, description string) *hclwrite.Body {
		body := block(top, "variable", name)
		body.SetAttributeValue("description", cty.StringVal(description))
		body.SetAttributeRaw("type", reference("string"))
		return body
	}
	secret := func(name, description string) {
		variable(name, description).SetAttributeValue("sensitive", cty.True)
	}
	variable("ssh_host", "The Debian or Ubuntu machine that becomes the hub.")
	variable("ssh_user", "Any but root needs sudo without a password.").SetAttributeValue("default", cty.StringVal("root"))
	variable("ssh_host_key", "The machine's public key, unless it is in ~/.ssh/known_hosts.").SetAttributeValue("default", cty.NullVal(cty.String))
	if _, ok := d.hub.find("url"); !ok {
		variable("url", "Where people reach the hub.")
	}
	if d.localImage {
		variable("image_archive", "The image, as written by docker save.").SetAttributeValue("default", cty.StringVal("ordec.tar"))
	}
	secret("api_token", "A new, random token for the hub's API.")
	if d.workshop != nil {
		secret("workshop_key", "What participants type. It was ORDEC_HUB_WORKSHOP_KEY.")
	}
	if d.hasAdminKey {
		secret("admin_key", "The admins' key. It was ORDEC_HUB_ADMIN_KEY.")
	}
}

func (d *deployment) writeHost(body *hclwrite.Body, url hclwrite.Tokens) {
	fromVariable := func(name, variable string) hclwrite.ObjectAttrTokens {
		return hclwrite.ObjectAttrTokens{Name: reference(name), Value: reference("var", variable)}
	}
	body.SetAttributeRaw("ssh", hclwrite.TokensForObject([]hclwrite.ObjectAttrTokens{
		fromVariable("host", "ssh_host"), fromVariable("user", "ssh_user"), fromVariable("host_key", "ssh_host_key"),
	}))
	body.AppendNewline()
	body.SetAttributeRaw("url", url)
	d.hub.writeTo(body)
	d.writeRunner(body)
	var further attributes
	further.setWords("runtimes", d.furtherRuntimes())
	if d.buildsImage {
		further.set("build_default_image", cty.True, "")
	}
	further.writeTo(body)
	body.SetAttributeRaw("api_token", reference("var", "api_token"))
	if d.hasAdminKey {
		body.SetAttributeRaw("admin_key", reference("var", "admin_key"))
	}
	if d.localImage {
		archive := hclwrite.TokensForObject([]hclwrite.ObjectAttrTokens{fromVariable("archive", "image_archive")})
		body.AppendNewline()
		body.SetAttributeRaw("images", hclwrite.TokensForTuple([]hclwrite.Tokens{archive}))
	}
}

// furtherRuntimes are those that profiles need besides Kata, which the host has by default.
func (d *deployment) furtherRuntimes() (classes []string) {
	for _, p := range d.profiles {
		if class, ok := p.find("runtime_class"); ok {
			classes = append(classes, class.value.AsString())
		} else if gpu, ok := p.find("gpu"); ok && !gpu.value.RawEquals(cty.Zero) {
			classes = append(classes, "gvisor")
		}
	}
	slices.Sort(classes)
	return slices.DeleteFunc(slices.Compact(classes), func(class string) bool { return class == "kata" })
}

// resourceLabel differs from a profile's name where that has a dot or starts with a digit.
func resourceLabel(name string, taken []string) string {
	label := strings.ReplaceAll(name, ".", "_")
	for !hclsyntax.ValidIdentifier(label) || slices.Contains(taken, label) {
		label = "_" + label
	}
	return label
}

func reference(root string, steps ...string) hclwrite.Tokens {
	path := hcl.Traversal{hcl.TraverseRoot{Name: root}}
	for _, step := range steps {
		path = append(path, hcl.TraverseAttr{Name: step})
	}
	return hclwrite.TokensForTraversal(path)
}
