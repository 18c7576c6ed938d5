package host

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const (
	extensionName = "DuckDB's httpfs"
	googleFile    = etcDir + "/google.json"
)

func (m *machine) servesQueries() bool { return m.invited == nil && m.config.HasWarehouse() }

func (m *machine) checkWarehouse(ctx context.Context) error {
	if !m.servesQueries() {
		return nil
	}
	var problems []error
	if m.config.QueryRunner == "inprocess" && !hasDuckDB() {
		problems = append(problems, errors.New(`query_runner "inprocess" needs DuckDB, and this sandhub is built without it. Write "worker".`))
	} else if m.config.QueryRunner != "inprocess" && !hasLandlock() {
		problems = append(problems, errors.New("Queries are confined with Landlock, which this kernel lacks. Use Linux 5.13 or later, with landlock among its security modules."))
	}
	return errors.Join(append(problems, m.checkSQL(ctx))...)
}

func (m *machine) checkSQL(ctx context.Context) error {
	if _, err := os.Stat(m.sqlBinary); err != nil {
		return fmt.Errorf("A warehouse needs sandhub-sql, and there is no %s. Build it on Linux for %s with `make bin/sandhub-sql`, and name it with --sql-binary.", m.sqlBinary, runtime.GOARCH)
	}
	if _, err := run(ctx, m.sqlBinary, "duckdb-version"); err != nil {
		return fmt.Errorf("sandhub-sql does not run here (%w). Build it for %s, on a Linux no newer than this one, and install libstdc++6.", err, runtime.GOARCH)
	}
	theirs := m.config.QueryExtension
	if !m.config.InCloud() || theirs == config.DefaultExtension {
		return nil
	}
	if !filepath.IsAbs(theirs) || isHidden(theirs) || !exists(theirs) {
		return fmt.Errorf("query_extension %q is not a file that the hub can see. Put it under /usr/local/lib, or leave the setting out for set-up to fetch it.", theirs)
	}
	if m.config.QueryAllowUnsigned {
		return nil
	}
	if err := m.checkExtension(ctx, theirs); err != nil {
		return fmt.Errorf("query_extension is refused (%w). Leave it out for set-up to fetch DuckDB's own, or set query_allow_unsigned.", err)
	}
	return nil
}

func hasDuckDB() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(build.Deps, func(module *debug.Module) bool { return strings.HasPrefix(module.Path, "github.com/duckdb/") })
}

func hasLandlock() bool {
	const createRuleset, askVersion = 444, 1 // on every architecture
	if runtime.GOOS != "linux" {
		return false
	}
	_, _, errno := syscall.Syscall(createRuleset, 0, 0, askVersion)
	return errno == 0
}

func (m *machine) warehouseSteps() []step {
	if !m.servesQueries() {
		return nil
	}
	steps := []step{copyStep("install sandhub-sql as "+hostspec.SQLBinary, m.sqlBinary, hostspec.SQLBinary)}
	switch {
	case !m.config.InCloud():
		return append(steps, folderStep(m.config.WarehouseFolder))
	case m.config.QueryExtension != config.DefaultExtension:
		return steps
	}
	present := func(ctx context.Context) bool {
		theirs := m.config.QueryAllowUnsigned && exists(config.DefaultExtension) && !slices.Contains(m.record.Installed, extensionName)
		return theirs || m.checkExtension(ctx, config.DefaultExtension) == nil
	}
	return append(steps, m.installStep(extensionName, "extension", present, func(ctx context.Context) error {
		return m.installExtension(ctx, config.DefaultExtension)
	}))
}

// checkExtension passes only what DuckDB has signed, for the version in sandhub-sql.
func (m *machine) checkExtension(ctx context.Context, path string) error {
	_, err := run(ctx, m.sqlBinary, "check-extension", path)
	return err
}

// installExtension has no checksum to go by, since the file carries a signature instead.
func (m *machine) installExtension(ctx context.Context, path string) error {
	version, err := run(ctx, m.sqlBinary, "duckdb-version")
	if err != nil {
		return err
	}
	url := fmt.Sprintf("https://extensions.duckdb.org/%s/linux_%s/httpfs.duckdb_extension.gz", version, runtime.GOARCH)
	// DuckDB takes an extension's name from its file's, so it is the folder that is partial.
	partial := file{path: filepath.Join(filepath.Dir(path), ".partial", filepath.Base(path)), mode: 0o644}
	defer func() { _ = os.RemoveAll(filepath.Dir(partial.path)) }()
	const limit = 512 << 20
	var packed bytes.Buffer
	if err := m.fetch(ctx, url, &packed, limit); err != nil {
		return err
	}
	content, err := gzip.NewReader(&packed)
	if err == nil {
		err = partial.writeFrom(io.LimitReader(content, limit))
	}
	if err == nil {
		err = m.checkExtension(ctx, partial.path)
	}
	if err != nil {
		return fmt.Errorf("%s is not the extension that DuckDB signed: %w", url, err)
	}
	return os.Rename(partial.path, path)
}

// folderStep makes a folder that is missing, but never opens up one that is there.
func folderStep(folder string) step {
	check := func(ctx context.Context) error {
		seen := folder
		if len(hiddenPaths(folder)) > 0 {
			seen = "." // the hub gets it without the folders above
		}
		if !succeeds(ctx, "env", "--chdir", folder, "setpriv", "--reuid", hubUser, "--regid", hubUser, "--init-groups", "test", "-r", seen, "-a", "-x", seen) {
			return fmt.Errorf("the user %s may not read it. Allow that, as with `chmod -R o+rX`", hubUser)
		}
		return nil
	}
	return step{
		name: "have a folder " + folder + " that the hub can read",
		done: func(ctx context.Context) bool { return check(ctx) == nil },
		apply: func(ctx context.Context) error {
			if err := os.MkdirAll(folder, 0o755); err != nil {
				return err
			}
			return check(ctx)
		},
	}
}

// isHidden reports whether ProtectHome or PrivateTmp keeps a path from the hub.
func isHidden(path string) bool {
	return slices.ContainsFunc([]string{"/home/", "/root/", "/run/user/", "/tmp/", "/var/tmp/"}, func(top string) bool { return strings.HasPrefix(path+"/", top) })
}

// hiddenPaths are those that must be mounted for the hub to reach a folder.
func hiddenPaths(folder string) []string {
	target, _ := filepath.EvalSymlinks(folder)
	return slices.DeleteFunc(slices.Compact([]string{folder, target}), func(path string) bool { return !isHidden(path) })
}

// hubUnitText waits for a warehouse's volume, and shows the hub that folder alone among the hidden ones.
func hubUnitText(folder string) string {
	quoted := func(path string) string { return `"` + strings.ReplaceAll(path, "%", "%%") + `"` }
	mounts, binds := dataDir, ""
	if folder != "" {
		mounts += " " + quoted(folder)
		for _, path := range hiddenPaths(folder) {
			binds += "BindReadOnlyPaths=" + quoted(path) + "\n"
		}
	}
	return fmt.Sprintf(hubService, mounts) + binds
}

// cloudVariables are those that each cloud's SDK looks for.
func cloudVariables(c hostspec.Cloud) map[string]string {
	variables := map[string]string{
		"AWS_ACCESS_KEY_ID": c.AWSAccessKeyID, "AWS_SECRET_ACCESS_KEY": c.AWSSecretAccessKey,
		"AZURE_TENANT_ID": c.AzureTenantID, "AZURE_CLIENT_ID": c.AzureClientID, "AZURE_CLIENT_SECRET": c.AzureClientSecret,
	}
	if c.GoogleCredentials != "" {
		variables["GOOGLE_APPLICATION_CREDENTIALS"] = googleFile
	}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	return variables
}
