package packages

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const maxPackages = 200

// A requirement is a name, with extras and versions. With no URL, path, option
// or line break, it can only ever ask the index for a package.
const (
	name   = `[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?`
	clause = `(?:===?|~=|!=|<=?|>=?) *[a-z0-9][a-z0-9.*+!_-]*`
)

var (
	requirement = regexp.MustCompile(`^(` + name + `) *(?:\[ *(` + name + `(?: *, *` + name + `)*) *\])? *(` + clause + `(?: *, *` + clause + `)*)?$`)
	separators  = regexp.MustCompile(`[._-]+`)
	archiveName = regexp.MustCompile(`\.(whl|zip|tgz|tar(\.\w+)?)$`)
)

// Normalise gives requirements that mean the same one spelling and one order.
func Normalise(typed []string) ([]string, error) {
	if len(typed) > maxPackages {
		return nil, fmt.Errorf("packages has %d items. Write at most %d, or put them in the image.", len(typed), maxPackages)
	}
	var all []string
	for _, text := range typed {
		parts := requirement.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
		if parts == nil || len(text) > 200 || archiveName.MatchString(parts[1]) {
			return nil, fmt.Errorf(`packages %.80q is not a package's name with optional extras and versions. Write, for example, "polars[numpy]>=1.2".`, text)
		}
		spelled := separators.ReplaceAllString(parts[1], "-")
		if parts[2] != "" {
			spelled += "[" + sortItems(separators.ReplaceAllString(parts[2], "-")) + "]"
		}
		all = append(all, spelled+sortItems(parts[3]))
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func sortItems(list string) string {
	return strings.Join(slices.Compact(slices.Sorted(strings.SplitSeq(strings.ReplaceAll(list, " ", ""), ","))), ",")
}

// Split reads requirements from one line, with spaces or commas between them.
func Split(line string) []string { return listed.FindAllString(line, -1) }

var listed = regexp.MustCompile(`[^\s,\[<>=!~]+(?:\s*\[[^\]]*\]?)?(?:[\s,]*[<>=!~]+\s*[^\s,]*)*|[^\s,]+`)

func digestOf(image string, packages []string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(image+"\n"+strings.Join(packages, "\n"))))
}
