package convert

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const notElbis = "this is not one of Elbi's compute settings that sandhub knows."

// projectKeys are the compute settings at the top level of elbi.yaml.
var projectKeys = map[string]string{
	"compute_profiles":        "profiles",
	"default_compute_profile": "default_profile",
	"sandbox":                 "backend",
	"sandbox_image":           "image",
	"egress":                  "egress",
}

func isElbiYAML(document *yaml.Node) bool {
	for i := 0; document.Kind == yaml.MappingNode && i < len(document.Content); i += 2 {
		if key := snake(document.Content[i].Value); key == "compute" || key == "project" || projectKeys[key] != "" {
			return true
		}
	}
	return false
}

// fromElbiYAML reads a chart's values, where the settings are under compute, or elbi.yaml.
func fromElbiYAML(document *yaml.Node) (*deployment, error) {
	d := &deployment{source: "Elbi"}
	s := newSettings(&d.report)
	top, err := entries(document)
	if err != nil {
		return nil, fmt.Errorf("the file %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(top)) {
		switch key, value := snake(name), top[name]; {
		case key == "compute", key == "sandbox" && value.Kind == yaml.MappingNode:
			s.addMapping(shown(name), value)
		case projectKeys[key] != "":
			s.add(projectKeys[key], name, value)
		case key == "profiles", key == "default_profile":
			d.refuse(name, "is at the top level, where Elbi does not read it. Indent it under compute.")
		default:
			s.add("."+key, shown(name), value)
		}
	}
	if policy, ok := s.take("network_policy"); ok {
		s.addMapping(policy.name, policy.value)
	}
	d.readElbi(s)
	return d, nil
}

var elbiPrefix = regexp.MustCompile(`^(COMPUTE|SANDBOX)_`)

func fromElbiEnv(variables map[string]*yaml.Node) *deployment {
	d := &deployment{source: "Elbi"}
	s := newSettings(&d.report)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		key := "." + name
		if elbiPrefix.MatchString(name) || name == "STORAGE_URI" {
			key = strings.ToLower(elbiPrefix.ReplaceAllString(name, ""))
		}
		s.add(key, shown(name), variables[name])
	}
	d.readElbi(s)
	return d
}

func (s settings) addMapping(name string, mapping *yaml.Node) {
	values, err := entries(mapping)
	if err != nil {
		s.refuse(name, "%v", err)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.add(snake(key), name+"."+shown(key), values[key])
	}
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// snake gives idleTimeout and idle_timeout, both of which Elbi takes, one spelling.
func snake(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(strings.TrimSpace(name), "${1}_${2}"))
}

func (d *deployment) readElbi(s settings) {
	common := elbiCommon{image: s.text("image", ""), networks: s.words("allowed_cidrs")}
	deadline := ""
	switch backend := s.text("backend", ""); strings.ToLower(backend.text) {
	case "kubernetes":
		deadline = "12h" // what Elbi gives a pod
	case "subprocess":
		d.note("Elbi's subprocess runner has no sizes and no network. Here each profile's sizes and egress apply.")
	case "docker", "":
	default:
		d.refuse(backend.from, "%.80q is not one of Elbi's runners. Write subprocess, docker or kubernetes.", backend.text)
	}
	common.lifetime = s.text("session_deadline_seconds", deadline)
	d.note("Sandboxes run on Nomad, under Kata unless a profile names another runtime or has a GPU.")
	d.note("There is no workshop, since Elbi has no shared key. Add one to let people in.")

	var names []string
	for _, each := range s.elbiMenu() {
		if p, ok := d.elbiProfile(each, common); ok {
			d.profiles, names = append(d.profiles, p), append(names, p.name)
		}
	}
	if chosen := s.text("default_profile", ""); len(names) > 0 {
		if chosen.text == "" {
			chosen.text = names[0]
		} else if !slices.Contains(names, chosen.text) {
			d.refuse(chosen.from, "%.80q is not a profile. Write one of: %s.", chosen.text, strings.Join(names, ", "))
		}
		d.hub.setText("default_profile", chosen)
	}
	if bound := s.elbiEgress(); !slices.Equal(bound, []string{"full"}) {
		d.hub.setWords("egress", common.withNetworks(bound))
	}
	d.readElbiCosts(s)
	d.readElbiWarehouse(s)
	s.dropRest(notElbis)
}
