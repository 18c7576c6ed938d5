package convert

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/definition/fields"
)

// A deployment is what each form is written from.
type deployment struct {
	report
	source string

	hub          attributes // those that the config file and sandhub_host share
	runner       attributes
	sharedKernel bool
	hasAdminKey  bool
	buildsImage  bool
	localImage   bool // the image is in no registry, and has to be uploaded

	profiles []definition
	workshop *definition // it offers every profile
}

type definition struct {
	name string
	attributes
}

type attribute struct {
	name  string
	value cty.Value
	from  string
}

// attributes keep their order. The setters skip what is empty, and pass on as
// text what they cannot read, so that the hub's validation refuses it in its own words.
type attributes []attribute

func (a *attributes) set(name string, value cty.Value, from string) {
	*a = append(*a, attribute{name, value, from})
}

func (a *attributes) setText(name string, r reading) {
	if r.text != "" {
		a.set(name, cty.StringVal(r.text), r.from)
	}
}

func (a *attributes) setNumber(name string, r reading) {
	if number, err := strconv.ParseInt(r.text, 10, 64); err == nil {
		a.set(name, cty.NumberIntVal(number), r.from)
	} else {
		a.setText(name, r)
	}
}

func (a *attributes) setFlag(name string, r reading) {
	switch strings.ToLower(r.text) {
	case "true", "yes", "on", "1":
		a.set(name, cty.True, r.from)
	case "false", "no", "off", "0":
	default:
		a.setText(name, r)
	}
}

func (a *attributes) setDuration(name string, r reading) {
	switch duration, err := fields.ParseDuration(r.text); {
	case err != nil:
	case duration%time.Hour == 0:
		r.text = strconv.Itoa(int(duration.Hours())) + "h"
	case duration%time.Minute == 0:
		r.text = strconv.Itoa(int(duration.Minutes())) + "m"
	default:
		r.text = strconv.FormatFloat(duration.Seconds(), 'f', -1, 64) + "s"
	}
	a.setText(name, r)
}

func (a *attributes) setWords(name string, words []string) {
	var items []cty.Value
	for _, word := range words {
		items = append(items, cty.StringVal(word))
	}
	if items != nil {
		a.set(name, cty.ListVal(items), "")
	}
}

func (a attributes) find(name string) (attribute, bool) {
	i := slices.IndexFunc(a, func(item attribute) bool { return item.name == name })
	if i < 0 {
		return attribute{}, false
	}
	return a[i], true
}

var complaint = regexp.MustCompile(`^(?:(?:profile|workshop) "([^"]*)": )?(\w+)`)

// validate has the hub read the config file, and puts the name of the user's own
// setting in front of each complaint.
func (d *deployment) validate(file []byte) error {
	problems := d.problems
	if _, err := config.Parse("the converted file", file); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			problems = append(problems, d.blame(line))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "\n"))
}

func (d *deployment) blame(line string) string {
	parts := complaint.FindStringSubmatch(line)
	if parts == nil {
		return line
	}
	candidates := slices.Concat(d.hub, d.runner)
	if parts[1] != "" {
		candidates = nil
		for _, each := range d.profiles {
			if each.name == parts[1] {
				candidates = append(candidates, each.attributes...)
			}
		}
		if d.workshop != nil {
			candidates = append(candidates, d.workshop.attributes...)
		}
	}
	if found, _ := candidates.find(parts[2]); found.from != "" {
		return found.from + ": " + strings.TrimPrefix(line, strings.TrimSuffix(parts[0], parts[2]))
	}
	return line
}
