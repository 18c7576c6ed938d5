package config

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

// Dev is the command line of `sandhub dev`.
type Dev struct {
	File        string
	Listen      string
	DataDir     string
	StripPrefix bool
	Command     []string
}

const devName = "dev"

// Load returns the config for a hub with the process runner, and the secrets
// that it had to make up. DataDir is empty unless the user chose one.
func (d Dev) Load() (c *Config, madeUp Secrets, err error) {
	if d.File == "" {
		c, err = Parse("", nil)
	} else {
		c, err = Load(d.File)
	}
	if err != nil {
		return nil, madeUp, err
	}
	// The file's data folder may be that of a hub whose sandboxes run elsewhere.
	c.Runner, c.DataDir = new(Process), d.DataDir
	local := file{Listen: cmp.Or(d.Listen, DefaultListen), SandboxDomain: c.SandboxDomain}
	if host, _, _ := net.SplitHostPort(c.Listen); d.Listen == "" && IsLoopback(host) {
		local.Listen = c.Listen
	}
	if !IsLoopback(local.SandboxDomain) {
		local.SandboxDomain = ""
	}
	if _, port, err := net.SplitHostPort(local.Listen); err == nil {
		local.AdminURL = "http://admin.localhost:" + port
	}
	if c.Address, err = readAddress(&local); err != nil {
		return nil, madeUp, err
	}
	if len(c.Admins) == 0 {
		c.Admins = []string{"admin"}
	}
	// An admin key that is set but empty turns the admin's login off.
	if _, set := os.LookupEnv("SANDHUB_ADMIN_KEY"); !set {
		madeUp.AdminKey = workshop.NewKey()
		c.Secrets.AdminKey = madeUp.AdminKey
	}
	if c.Secrets.APIToken == "" {
		madeUp.APIToken = rand.Text()
		c.Secrets.APIToken = madeUp.APIToken
	}
	if err := d.addDefinitions(c); err != nil {
		return nil, madeUp, err
	}
	for _, w := range c.Workshops {
		if w.Key == nil && c.Secrets.WorkshopKey == "" {
			madeUp.WorkshopKey = workshop.NewKey()
			c.Secrets.WorkshopKey = madeUp.WorkshopKey
		}
	}
	return c, madeUp, nil
}

// addDefinitions lets the file's own "dev" stand, and leaves the key to the
// file's workshop if that names none.
func (d Dev) addDefinitions(c *Config) (err error) {
	if d.StripPrefix && len(d.Command) == 0 {
		return errors.New("--strip-prefix needs an app. Write its command after --")
	}
	if c.Profiles[devName] == nil || len(d.Command) > 0 {
		var spec api.ProfileSpec
		if inFile := c.Profiles[devName]; inFile != nil {
			spec = inFile.Spec
		}
		if len(d.Command) > 0 {
			spec.App = &api.App{Command: d.Command, StripPrefix: &d.StripPrefix}
		}
		in := fields.Input{CamelCase: true}
		encoded, _ := json.Marshal(spec)
		_ = json.Unmarshal(encoded, &in.Values)
		if c.Profiles[devName], err = profile.Parse(devName, in); err != nil {
			return err
		}
	}
	hasWorkshop, offered := false, false
	for name, w := range c.Workshops {
		hasWorkshop = hasWorkshop || name == devName || w.Key == nil
		offered = offered || slices.Contains(w.Profiles, devName)
	}
	if !hasWorkshop {
		c.Workshops[devName] = api.WorkshopSpec{Profiles: []string{devName}}
	} else if len(d.Command) > 0 && !offered {
		return fmt.Errorf(`the command is the app of the profile "dev", which no workshop in %s offers. Add it to a workshop's profiles`, d.File)
	}
	return nil
}
