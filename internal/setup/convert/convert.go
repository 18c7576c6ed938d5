// Package convert turns the settings of an ORDeC Hub or of Elbi into Terraform,
// a hub's config file or the .env of examples/compose, that behaves as they did.
package convert

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxInput = 256 << 10

// A page that settings were copied from may have had no-break spaces.
var plainSpaces = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// A Result is the same deployment in each form. None holds a secret.
type Result struct {
	Terraform []byte
	Config    []byte
	Compose   []byte // the .env of examples/compose
	NoCompose error  // why there is none

	// Dropped names the settings that were not carried over. Each form starts
	// with a comment that says why.
	Dropped []string
}

// Read converts a file, whose kind it tells from the content. The error has a
// line for every problem.
func Read(file io.Reader) (*Result, error) {
	raw, err := io.ReadAll(io.LimitReader(file, maxInput+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxInput {
		return nil, errors.New("the file is larger than 256 KiB. Give one that has only the settings.")
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(raw))
	if err != nil {
		return nil, err
	}
	d, err := translate(plainSpaces.Replace(text))
	if err != nil {
		return nil, err
	}
	result := &Result{Config: d.configFile()}
	if err := d.validate(result.Config); err != nil {
		return nil, err
	}
	result.Terraform = d.terraform()
	result.Compose, result.NoCompose = d.composeEnv()
	for _, s := range d.dropped {
		result.Dropped = append(result.Dropped, s.name)
	}
	return result, nil
}

var (
	ordecVariable = regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?ORDEC_HUB_\w+[ \t]*[=:]`)
	elbiVariable  = regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?(COMPUTE|SANDBOX)_\w+[ \t]*[=:]`)
	elbiKey       = regexp.MustCompile(`(?m)^[ \t{]*["']?(compute|compute_profiles|sandbox|sandbox_image|project)["']?[ \t]*:`)
)

func translate(text string) (*deployment, error) {
	// YAML goes first, since a chart's values may name variables too.
	document, notYAML := parseYAML(text)
	if notYAML == nil && isElbiYAML(document) {
		return fromElbiYAML(document)
	}
	ordec, elbi := ordecVariable.MatchString(text), elbiVariable.MatchString(text)
	switch {
	case notYAML != nil && elbiKey.MatchString(text):
		return nil, notYAML
	case ordec && elbi:
		return nil, errors.New("the file has variables of both ORDeC Hub and Elbi. Put each one's in a file of its own.")
	case !ordec && !elbi:
		return nil, errors.New("the file has no settings to convert. Give a .env with ORDEC_HUB_*, COMPUTE_* or SANDBOX_* variables, or Elbi's YAML with compute: at the top level.")
	}
	variables, err := parseEnv(text)
	if err != nil {
		return nil, err
	}
	if ordec {
		return fromORDeC(variables), nil
	}
	return fromElbiEnv(variables), nil
}

// shown makes a name from the user's file safe for a message or a comment.
func shown(name string) string {
	if len(name) <= 80 && plainName.MatchString(name) {
		return name
	}
	return fmt.Sprintf("%.80q", name)
}

var plainName = regexp.MustCompile(`^[\w.-]+$`)
