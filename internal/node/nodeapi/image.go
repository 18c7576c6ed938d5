package nodeapi

import "net/netip"

// An Image is ready to run on the node that described it.
type Image struct {
	Ref     string   `json:"ref"`  // a name that Nomad does not pull
	User    string   `json:"user"` // uid:gid, never root
	WorkDir string   `json:"workDir"`
	Command []string `json:"command"` // the image's entry point and command

	SizeBytes  int64 `json:"sizeBytes,omitempty"`
	HasVolumes bool  `json:"hasVolumes,omitempty"`

	// Gateway is where that node's sandboxes find the hub, the proxy and DNS.
	Gateway netip.Addr `json:"gateway"`
}
