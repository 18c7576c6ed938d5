package profile

import (
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

// Root is the one spelling of that user.
const Root = "root"

func readUser(r *fields.Reader, field string) *string {
	text := r.String(field, Root)
	if text == nil {
		return nil
	}
	switch number, err := strconv.ParseUint(*text, 10, 31); {
	case strings.EqualFold(*text, Root) || (err == nil && number == 0):
		return new(Root)
	case err == nil:
		return new(strconv.FormatUint(number, 10))
	}
	r.Refuse(field, `%.80q is not allowed. Write "root", or a user's number, such as 1000.`, *text)
	return nil
}
