package main

import (
	"os/exec"
	"strings"
	"testing"
)

// The linter sees only direct imports.
func TestRootsProgramLinksNoCloudDatabaseOrHub(t *testing.T) {
	const own = "github.com/sandhub/sandhub/"
	list := exec.Command("go", "list", "-deps", ".")
	list.Env = append(list.Environ(), "GOOS=linux")
	out, err := list.Output()
	if err != nil || !strings.Contains(string(out), own+"internal/node/agent\n") {
		t.Fatalf("go list does not name the agent: %v\n%s", err, out)
	}
	for _, linked := range strings.Fields(string(out)) {
		for _, banned := range []string{
			"github.com/aws/", "github.com/Azure/", "cloud.google.com/", "google.golang.org/api", "google.golang.org/grpc", "k8s.io/client-go",
			"sqlite", "duckdb", "github.com/hashicorp/terraform", own + "hubserver/internal", own + "internal/setup", own + "internal/query",
		} {
			if strings.Contains(linked, banned) {
				t.Errorf("sandhub-node links %s", linked)
			}
		}
	}
}
