package nodeapi

import (
	"net/netip"
	"strings"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// An Image is ready to run on the node that described it.
type Image struct {
	Ref     string   `json:"ref"`  // a name that Nomad does not pull
	User    string   `json:"user"` // uid:gid, and root only if that was asked for
	WorkDir string   `json:"workDir"`
	Command []string `json:"command"` // the image's entry point and command

	SizeBytes  int64 `json:"sizeBytes,omitempty"`
	HasVolumes bool  `json:"hasVolumes,omitempty"`

	// Gateway is where that node's sandboxes find the hub, the proxy and DNS.
	Gateway netip.Addr `json:"gateway"`
}

// RunsAs takes a user as a Spec has it. Any but root will do for an empty one.
func (i Image) RunsAs(user string) bool {
	uid, _, _ := strings.Cut(i.User, ":")
	if uid == "0" {
		return user == sandbox.Root
	}
	return user == "" || user == uid
}

// Capabilities are those of the image's user. Root's let a package manager hand over files, and start and stop processes of other users.
func (i Image) Capabilities() []string {
	if !i.RunsAs(sandbox.Root) {
		return nil
	}
	return []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"}
}
