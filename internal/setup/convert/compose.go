package convert

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/sandhub/sandhub/internal/config"
)

// composeEnv writes the .env of examples/compose, from a deployment that is valid.
// It changes the notes, so it comes after the other forms.
func (d *deployment) composeEnv() ([]byte, error) {
	if d.workshop == nil {
		return nil, errors.New("examples/compose has one profile and a workshop, which suits only ORDeC Hub. Convert these settings with --to config.")
	}
	var env envFile
	todo, err := d.writeComposeAddress(&env)
	if err != nil {
		return nil, err
	}

	todo = append(todo, "Copy ORDEC_HUB_WORKSHOP_KEY's value to SANDHUB_WORKSHOP_KEY.")
	env.set("SANDHUB_WORKSHOP_KEY", "")
	if d.hasAdminKey {
		todo = append(todo, "Copy ORDEC_HUB_ADMIN_KEY's value to SANDHUB_ADMIN_KEY.")
		env.set("SANDHUB_ADMIN_KEY", "")
	}
	todo = append(todo, "Set SANDHUB_API_TOKEN to a long random text, as from openssl rand -hex 16.",
		"SANDHUB_DISK needs Docker's data on btrfs, ZFS, or XFS with pquota. Elsewhere remove it, and the root is read-only.")
	env.set("SANDHUB_API_TOKEN", "")
	if d.runner.text("runtime_class") == "kata" {
		todo = append(todo, "Register Kata in Docker's daemon.json (docs/docker.md), and give it the settings of docs/kata.md.")
	}

	// Each is written even if it is empty, so that no default of the example applies.
	all := slices.Concat(d.hub, d.runner, d.profiles[0].attributes, d.workshop.attributes)
	for _, name := range []string{"admins", "image", "cpu", "cpu_reserve", "memory", "disk", "idle_timeout", "seats", "max_starts"} {
		env.set("SANDHUB_"+strings.ToUpper(name), all.text(name))
	}
	app, _ := all.find("app")
	env.set("SANDHUB_RUNTIME", all.text("runtime_class"))
	env.set("SANDHUB_APP_PORT", asText(app.value.GetAttr("port")))
	env.set("SANDHUB_START_PATH", asText(app.value.GetAttr("start_path")))
	return append(d.heading(todo), env...), nil
}

// writeComposeAddress chooses between the example's two forms. Neither offers plain HTTP to a network.
func (d *deployment) writeComposeAddress(env *envFile) (todo []string, err error) {
	const asServer = "compose.yaml:compose.server.yaml"
	address, err := url.Parse(d.hub.text("url"))
	if err != nil {
		return nil, err
	}
	d.forget(plainHTTPNote)
	host := strings.ToLower(address.Hostname())
	named := address.Scheme == "https" && !config.IsLoopback(host) && net.ParseIP(host) == nil
	switch {
	case strings.Trim(address.Path, "/") != "", named && address.Port() != "" && address.Port() != "443":
		return nil, errors.New("ORDEC_HUB_DOMAIN has a port or a path, and examples/compose serves a whole name on port 443. Remove that, or use --to config.")
	case named:
		env.set("COMPOSE_FILE", asServer)
		env.set("SANDHUB_DOMAIN", host)
	case d.runner.text("runtime_class") == "kata": // whose agent needs what only the server's form gives it
		d.note("The hub speaks only HTTPS, with a certificate from Let's Encrypt.")
		todo = append(todo, "Set SANDHUB_DOMAIN to the server's public name.")
		env.set("COMPOSE_FILE", asServer)
		env.set("SANDHUB_DOMAIN", "")
	default:
		port := "8000"
		if _, own, _ := net.SplitHostPort(d.hub.text("listen")); own != "" && own != "80" {
			port = own
		}
		d.forget(adminPortNote)
		d.note(fmt.Sprintf("Only this machine reaches the hub, at http://localhost:%s, and the admin's pages at http://admin.localhost:%[1]s.", port))
		env.set("SANDHUB_PORT", port)
	}
	return todo, nil
}

func (r *report) forget(note string) {
	r.notes = slices.DeleteFunc(r.notes, func(each string) bool { return each == note })
}

// text returns "" for an attribute that is not set.
func (a attributes) text(name string) string {
	if found, ok := a.find(name); ok {
		return asText(found.value)
	}
	return ""
}

func asText(value cty.Value) string {
	switch value.Type() {
	case cty.String:
		return value.AsString()
	case cty.Number:
		return value.AsBigFloat().Text('f', -1)
	}
	var items []string
	for _, item := range value.AsValueSlice() {
		items = append(items, asText(item))
	}
	return strings.Join(items, ",")
}

type envFile []byte

var (
	needsNoQuotes = regexp.MustCompile(`^[\w.,:/@+-]*$`)
	envEscapes    = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", "$$", "\n", `\n`, "\r", `\r`)
)

// set keeps a value on its line, and keeps Compose from taking its $ for a variable.
func (e *envFile) set(name, value string) {
	if !needsNoQuotes.MatchString(value) {
		value = `"` + envEscapes.Replace(value) + `"`
	}
	*e = fmt.Appendf(*e, "%s=%s\n", name, value)
}
