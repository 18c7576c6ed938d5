package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/setup/kernelimage"
)

const (
	maxProfiles = 100

	// What Elbi offers where no profile is defined.
	builtInMenu = `[{name: small, cpu: 2, memory: 8Gi}, {name: medium, cpu: 4, memory: 16Gi}, {name: large, cpu: 8, memory: 32Gi}]`
)

var elbiFields = []string{
	"name", "image", "cpu", "memory", "pids", "gpu", "gpu_type", "runtime_class", "spot", "egress",
	"idle_timeout", "max_runtime", "warm_pool_size", "shared", "allowed_groups", "hidden",
}

// elbiCommon is what Elbi sets once, and sandhub in each profile.
type elbiCommon struct {
	image, lifetime reading
	networks        []string
}

// withNetworks adds the ranges that, on Kubernetes, stand for every list of hosts.
func (c elbiCommon) withNetworks(rules []string) []string {
	if slices.Contains(rules, "full") || slices.Contains(rules, "none") {
		return rules
	}
	return slices.Concat(rules, c.networks)
}

// elbiMenu takes the list of profiles, which in a variable is JSON.
func (s settings) elbiMenu() []setting {
	menu, ok := s.take("profiles")
	if !ok || menu.value.Kind == yaml.SequenceNode && len(menu.value.Content) == 0 {
		s.note("The file defines no profile, so these are Elbi's built-in three.")
		menu = setting{"profiles", scalar(builtInMenu)}
	}
	list := menu.value
	if list.Kind == yaml.ScalarNode {
		list, _ = parseYAML(list.Value) // JSON is YAML
	}
	if list == nil || list.Kind != yaml.SequenceNode || len(list.Content) == 0 || len(list.Content) > maxProfiles {
		s.refuse(menu.name, `is not a list of 1 to %d profiles. Write, for example, [{"name": "small", "memory": "4Gi"}], in single quotes in a .env.`, maxProfiles)
		return nil
	}
	var all []setting
	for i, item := range list.Content {
		all = append(all, setting{fmt.Sprintf("%s[%d]", menu.name, i), item})
	}
	return all
}

// elbiProfile writes out those of Elbi's defaults that are not sandhub's.
func (d *deployment) elbiProfile(written setting, common elbiCommon) (definition, bool) {
	s := newSettings(&d.report)
	s.addMapping(written.name, written.value)
	// Like Elbi, refuse a misspelled field: it may be the one that isolates.
	for _, key := range slices.Sorted(maps.Keys(s.left)) {
		if !slices.Contains(elbiFields, key) {
			d.refuse(s.left[key].name, "is not a field of a profile. %s", fields.Suggest(key, elbiFields))
		}
	}
	p := definition{name: s.text("name", "").text}
	if p.name == "" {
		d.refuse(written.name, "has no name. Write, for example, name: small.")
		return p, false
	}

	image := s.text("image", common.image.text)
	if image.from == "" {
		image.from = common.image.from
	}
	if image.text == "" {
		image.text, d.buildsImage = kernelimage.Name, true
		d.note("Where the file names no image, it is sandhub's own for kernels, which host set-up builds with --build-default-image.")
	}
	p.setText("image", image)
	p.setText("cpu", s.text("cpu", "2"))
	p.setText("memory", s.text("memory", "4Gi"))
	p.setNumber("pids", s.text("pids", ""))
	p.setNumber("gpu", s.text("gpu", ""))
	p.setText("gpu_type", s.text("gpu_type", ""))
	p.setText("runtime_class", d.runtimeClass(s.text("runtime_class", "")))
	p.setFlag("spot", s.text("spot", ""))

	egress := common.withNetworks(s.elbiEgress())
	if slices.Contains(egress, "full") {
		d.note(`Egress "full", Elbi's default, leaves out private networks here. List those that sandboxes need beside it.`)
	}
	p.setWords("egress", egress)
	p.setDuration("idle_timeout", s.text("idle_timeout", "1800"))
	p.setDuration("max_runtime", s.text("max_runtime", ""))
	p.setDuration("max_lifetime", common.lifetime)
	p.setNumber("warm_pool_size", s.text("warm_pool_size", ""))
	p.setFlag("shared", s.text("shared", ""))

	groups := s.words("allowed_groups")
	if groups != nil {
		d.note("allowed_groups are checked against the groups of each user's token, or those from OIDC.")
	}
	p.setWords("allowed_groups", groups)
	hidden := s.words("hidden")
	for i, field := range hidden {
		hidden[i] = snake(field)
	}
	p.setWords("hidden", hidden)
	s.dropRest(notElbis)
	return p, true
}

// elbiEgress never lets a value that Elbi would refuse fall back to the open default.
func (s settings) elbiEgress() []string {
	written, present := s.left["egress"]
	if !present {
		return []string{"full"}
	}
	rules := s.words("egress")
	for i, rule := range rules {
		rules[i] = strings.ToLower(rule)
	}
	oneWord := len(rules) == 1 && (rules[0] == "full" || rules[0] == "none")
	if rules == nil || written.value.Kind == yaml.ScalarNode && !oneWord {
		s.refuse(written.name, "is not full, none or a list of hosts. Write, for example, none or [pypi.org].")
		return []string{"none"}
	}
	return rules
}
