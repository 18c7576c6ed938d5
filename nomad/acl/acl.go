// Package acl holds the least policies with which a hub and its agents work.
package acl

import _ "embed"

// Hub is the policy of the hub's token.
//
//go:embed hub.hcl
var Hub string

// Node is the policy of a node agent's token.
//
//go:embed node.hcl
var Node string
