package process

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// inherited is all that a sandbox gets of the hub's environment, which holds secrets.
var inherited = []string{
	"PATH", "SHELL", "USER", "LOGNAME", "TZ",
	"LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_NUMERIC", "LC_TIME",
	"SSL_CERT_DIR", "SSL_CERT_FILE",
}

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

func environment(f folder, own map[string]string) []string {
	vars := map[string]string{"PATH": defaultPath, "HOME": f.path(homeDir), "TMPDIR": f.path(tempDir)}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			vars[name] = value
		}
	}
	maps.Copy(vars, own)

	var env []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, name+"="+vars[name])
	}
	return env
}

// findProgram returns the absolute path of a program, searching the PATH in
// env and not the hub's. A relative path starts at base.
func findProgram(name string, env []string, base string) (string, error) {
	try := func(path string) (string, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		return exec.LookPath(path)
	}
	if strings.Contains(name, "/") {
		return try(name)
	}
	var searchPath string
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			searchPath = value
		}
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := try(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("no program %q is in PATH (%s)", name, searchPath)
}
