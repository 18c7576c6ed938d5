// Package firewall closes the sandbox network with an nftables table of its own,
// which Docker leaves alone and which outlives the node agent.
package firewall

// Bridge is the interface to which every sandbox of a node is attached.
const Bridge = "sandhub0"
