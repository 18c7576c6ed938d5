// Package identity validates the names of users, and whom a token stands for.
// The provider and the API both call it.
package identity

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/wire"
)

// Root is the user whom the hub's own token stands for.
const Root = "api"

var validUser = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{N}._@+'|:-]*$`)

// User returns a name in its one spelling. Its error is a sentence to follow a field's name.
func User(typed string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(typed))
	if len(name) > 128 || !validUser.MatchString(name) {
		return "", fmt.Errorf(`%.80q is not a user's name. Write one such as "ada" or "ada@example.org".`, typed)
	}
	return name, nil
}

// ParseToken validates a token's definition. Its error is a *fields.Error.
func ParseToken(in fields.Input) (wire.TokenSpec, error) {
	r := fields.NewReader(in)
	spec := wire.TokenSpec{Groups: append([]string{}, r.Words("groups", `["staff"]`)...)}
	if typed := r.String("user", "ada"); typed != nil {
		var err error
		if spec.User, err = User(*typed); err != nil {
			r.Refuse("user", "%v", err)
		} else if spec.User == Root {
			r.Refuse("user", "%q is the name of the hub's own token. Write another.", Root)
		}
	} else if r.Settled("user") {
		r.Refuse("user", `is missing. Write, for example, "ada".`)
	}
	return spec, r.Finish("token")
}
