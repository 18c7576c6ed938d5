package kata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var shellName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// KeepSpace gets values past Kata's agent, which trims each, as it would a key's last newline.
// Such a value travels between two dots, and a shell takes those off before it runs the command.
func KeepSpace(command, environ []string) (newCommand, newEnviron []string) {
	var script strings.Builder
	newEnviron = slices.Clone(environ)
	for i, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); value != strings.TrimSpace(value) && shellName.MatchString(name) {
			newEnviron[i] = name + "=." + value + "."
			fmt.Fprintf(&script, `%s=${%[1]s#.}; %[1]s=${%[1]s%%.}; `, name)
		}
	}
	if script.Len() == 0 {
		return command, environ
	}
	return append([]string{"sh", "-c", script.String() + `exec "$@"`, "sh"}, command...), newEnviron
}
