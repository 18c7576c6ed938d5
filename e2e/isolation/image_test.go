//go:build e2e

package isolation

import (
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

// buildImage makes an untagged image: the testbed's, changed by a script and by Dockerfile lines.
func buildImage(t *testing.T, script string, changes ...string) string {
	name := "image" + nodetest.NewID()
	nodetest.Host(t, "docker", "run", "--name", name, "--network", "none", "testbed/busybox:1", "sh", "-ec", script)
	commit := []string{"docker", "commit"}
	for _, change := range changes {
		commit = append(commit, "--change", change)
	}
	nodetest.Host(t, append(commit, name, name)...)
	nodetest.Host(t, "docker", "rm", name)
	return name
}

// imageWithCurl adds this machine's curl and git to the testbed's image.
func imageWithCurl(t *testing.T) string {
	name := "tools" + nodetest.NewID()
	nodetest.Host(t, "sh", "-ec", strings.NewReplacer("ROOT", t.TempDir(), "NAME", name).Replace(`
		cp -a "$TESTBED_DIR/image/." ROOT; chmod 755 ROOT
		programs="/usr/bin/curl /usr/bin/git /usr/lib/git-core/git-remote-http"
		cp -L --parents $programs $(ldd $programs | grep -o '/[^ ]* (' | tr -d '(' | sort -u) ROOT
		tar -C ROOT -c . | docker import --change 'ENV PATH=/bin:/usr/bin' - NAME`))
	t.Cleanup(func() { nodetest.Host(t, "docker", "rmi", name) })
	return name
}
