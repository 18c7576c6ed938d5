package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// Compute is the settings for notebooks, jobs and cost.
type Compute struct {
	DefaultImage   string
	PackageIndex   string
	PackageEgress  egress.Policy // all that an installer may reach
	JobRetention   time.Duration
	UsageRetention time.Duration // zero for ever
	AuditRetention time.Duration // likewise
	CostRates      profile.Rates
	MaxCostPerHour *float64
	SpendLimit     *float64
}

const defaultPackageIndex = "https://pypi.org/simple"

func (c *Compute) readCompute(f *file) error {
	var problems []string
	refuse := func(condition bool, format string, args ...any) {
		if condition {
			problems = append(problems, fmt.Sprintf(format, args...))
		}
	}
	c.DefaultImage, c.MaxCostPerHour, c.SpendLimit = strings.TrimSpace(f.DefaultImage), f.MaxCostPerHour, f.SpendLimit
	_, err := reference.ParseAnyReference(c.DefaultImage)
	refuse(c.DefaultImage != "" && err != nil, `default_image %q is not an image reference. Write, for example, "python:3.13".`, c.DefaultImage)
	refuse(c.MaxCostPerHour != nil && *c.MaxCostPerHour <= 0, "max_cost_per_hour would allow nothing. Write more than 0, or leave it out.")
	refuse(c.SpendLimit != nil && *c.SpendLimit < 0, "spend_limit is negative. Write 0 or more, or leave it out.")
	c.JobRetention, err = fields.ParseDuration(cmp.Or(f.JobRetention, "24h"))
	refuse(err != nil, "job_retention %v", err)
	days := func(key string, count *int64, least int64) time.Duration {
		const century = 36500
		if count == nil {
			return 0
		}
		refuse(*count < least || *count > century, "%s %d is out of range. Write from %d to %d, or leave it out to keep all.", key, *count, least, century)
		return time.Duration(*count) * 24 * time.Hour
	}
	c.UsageRetention = days("usage_retention_days", f.UsageRetentionDays, 30) // which spend_limit looks back
	c.AuditRetention = days("audit_retention_days", f.AuditRetentionDays, 1)

	c.CostRates = profile.DefaultRates
	rates := map[string]*float64{
		"cpu_core_hour": &c.CostRates.CPU, "memory_gib_hour": &c.CostRates.MemoryGiB, "gpu_hour": &c.CostRates.GPU, "spot_multiplier": &c.CostRates.Spot,
	}
	for _, name := range slices.Sorted(maps.Keys(f.CostRates)) {
		rate := rates[strings.ToLower(name)]
		refuse(rate == nil, "cost_rates %q is not a rate. %s", name, fields.Suggest(name, slices.Sorted(maps.Keys(rates))))
		refuse(f.CostRates[name] < 0, "cost_rates %q is negative. Write 0 or more.", name)
		if rate != nil {
			*rate = f.CostRates[name]
		}
	}

	c.PackageIndex = cmp.Or(strings.TrimSpace(f.PackageIndex), defaultPackageIndex)
	index, err := url.Parse(c.PackageIndex)
	if err != nil || index.Hostname() == "" || (index.Scheme != "http" && index.Scheme != "https") {
		// It may hold a password, so it is not shown.
		return sentences(append(problems, fmt.Sprintf("package_index is not an HTTP URL. Write, for example, %q.", defaultPackageIndex)))
	}
	rules := f.PackageEgress
	if index.Hostname() == "pypi.org" {
		rules = append(rules, "files.pythonhosted.org")
	}
	if !IsLoopback(index.Hostname()) {
		rules = append(rules, index.Hostname())
	}
	var wrong []string
	c.PackageEgress, wrong = egress.Parse(rules)
	for _, problem := range wrong {
		problems = append(problems, "package_egress "+problem)
	}
	return sentences(problems)
}

// ImageOf returns the image that sandboxes of a profile have on this hub.
func (c *Compute) ImageOf(p *profile.Profile) string { return cmp.Or(p.Image, c.DefaultImage) }

// TooCostly says why a profile is never offered, or is empty.
func (c *Compute) TooCostly(p *profile.Profile) string {
	if cost := p.CostPerHour(c.CostRates); c.MaxCostPerHour != nil && cost > *c.MaxCostPerHour {
		return fmt.Sprintf("The profile %q costs %g an hour, above the hub's max_cost_per_hour of %g, so it is never offered.", p.Name, cost, *c.MaxCostPerHour)
	}
	return ""
}

// EnvironmentsDir holds the archive and the lock of each environment.
func (c *Config) EnvironmentsDir() string { return filepath.Join(c.DataDir, "environments") }

// EnvironmentArchive is where the hub keeps an environment's files.
func (c *Config) EnvironmentArchive(digest string) string {
	return filepath.Join(c.EnvironmentsDir(), digest+".tar")
}

// WorkspaceArchive is where the hub keeps a notebook's files between kernels.
func (c *Config) WorkspaceArchive(name string) string {
	return filepath.Join(c.DataDir, "workspaces", name+".tar")
}
