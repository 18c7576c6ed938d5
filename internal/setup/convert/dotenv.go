package convert

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"go.yaml.in/yaml/v3"
)

// unresolved stands for $NAME, whose value may come from an environment that is
// not this one. No variable can hold it.
const unresolved = "\x00"

var leadingLine = regexp.MustCompile(`^line \d+`)

// parseEnv reads a .env with Docker Compose's own parser. Each value is a YAML
// scalar, so that one reader serves both formats.
func parseEnv(text string) (map[string]*yaml.Node, error) {
	values, err := dotenv.UnmarshalWithLookup(text+"\n", func(string) (string, bool) { return unresolved, true })
	if err != nil {
		// The parser's own words quote the line, which may hold a secret.
		if line := leadingLine.FindString(err.Error()); line != "" {
			return nil, fmt.Errorf("%s is not NAME=value, or its quote is not closed. Mend it, or start it with # to make it a comment.", line)
		}
		return nil, errors.New("a value has a ${ that is not a variable. Put that value in single quotes.")
	}
	nodes := map[string]*yaml.Node{}
	for name, value := range values {
		if strings.HasPrefix(value, "# ") { // NAME= # a comment
			value = ""
		}
		nodes[name] = scalar(value)
	}
	return nodes, nil
}
