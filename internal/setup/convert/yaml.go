package convert

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxEntries  = 1000 // in one list or mapping
	maxExpanded = maxInput * 2
)

// parseYAML returns the one document of a file.
func parseYAML(text string) (*yaml.Node, error) {
	found := scalar("")
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			budget := maxExpanded
			return found, checkSize(found, &budget)
		case err != nil:
			return nil, fmt.Errorf("%w. Check the indentation, which must be spaces, and the quotes.", err)
		case isEmpty(document.Content[0]):
		case !isEmpty(found):
			return nil, fmt.Errorf("line %d starts a second YAML document. Give only the one with the settings.", document.Line)
		default:
			found = document.Content[0]
		}
	}
}

// checkSize follows aliases, by which a small file can stand for a huge or endless one.
func checkSize(node *yaml.Node, budget *int) error {
	if *budget -= 4 + len(node.Value); *budget < 0 {
		return errors.New("the YAML is too large once its aliases are expanded. Give only the settings.")
	}
	if len(node.Content) > maxEntries {
		return fmt.Errorf("line %d has too many entries. Give only the settings.", node.Line)
	}
	if node.Alias != nil {
		return checkSize(node.Alias, budget)
	}
	for _, child := range node.Content {
		if err := checkSize(child, budget); err != nil {
			return err
		}
	}
	return nil
}

// entries reads a mapping, with its merge keys applied.
func entries(node *yaml.Node) (map[string]*yaml.Node, error) {
	if node = resolved(node); node.Kind != yaml.MappingNode && !isEmpty(node) {
		return nil, errors.New("is not a mapping. Write name: value on each line below it, indented.")
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil && !isEmpty(node) {
		if all, ok := errors.AsType[*yaml.TypeError](err); ok {
			return nil, fmt.Errorf("has a fault at %s. Write each key once.", all.Errors[0])
		}
		return nil, fmt.Errorf("cannot be read: %w.", err)
	}
	nodes := map[string]*yaml.Node{}
	for name, value := range values {
		nodes[name] = resolved(&value)
	}
	return nodes, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.ShortTag() == "!!null" || strings.TrimSpace(node.Value) == "")
}
