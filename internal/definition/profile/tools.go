package profile

import (
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/wire"
)

// A Tool is something that the hub's own pages give a participant.
type Tool = string

// The tools.
const (
	Terminal Tool = "terminal"
	Ports    Tool = "ports"
	Files    Tool = "files"
)

var allTools = []Tool{Terminal, Ports, Files}

// Has reports whether participants get a tool.
func (p *Profile) Has(tool Tool) bool { return slices.Contains(p.Tools, tool) }

// tools goes by the app, which must be declared before it.
func tools(written, value *[]Tool, app **wire.App) kind {
	fallback := func() []Tool {
		if *app == nil {
			return allTools
		}
		return nil
	}
	k := set(written, func(r *fields.Reader, field string) []Tool {
		chosen := lowered(r.Words(field, `["terminal"]`))
		for _, name := range chosen {
			if !slices.Contains(allTools, name) {
				r.Refuse(field, "%.80q is not a tool. Write any of %s.", name, strings.Join(allTools, ", "))
			}
		}
		return chosen
	})
	k.load = func() {
		if *value = *written; len(*written) == 0 {
			*value = fallback()
		}
	}
	k.settings = func(field string) []Setting {
		if formatSet(*value) == formatSet(fallback()) { // or a change of the app would be told twice
			return setting(field, "", "")
		}
		return setting(field, formatSet(*value), "")
	}
	return k
}
