// Package hostspec is what the provider and `sandhub host` say to each other.
package hostspec

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sandhub/sandhub/internal/definition/profile"
)

// A Spec is what a machine is to be.
type Spec struct {
	Settings
	Secrets Secrets `json:"secrets"`
}

// Settings are the part of a Spec that is no secret.
type Settings struct {
	// Config is the hub's HCL file, less what set-up adds. A further node uses
	// only its node block.
	Config string `json:"config"`

	Address  string   `json:"address,omitempty"`  // at which the cluster's machines reach this one
	Mirror   string   `json:"mirror,omitempty"`   // stands in front of every download's host and path
	Storage  string   `json:"storage,omitempty"`  // the size of Docker's storage, if set-up has to make one
	Runtimes []string `json:"runtimes,omitempty"` // besides those that Config uses

	// RunscFlags are passed to gVisor, such as --platform=kvm.
	RunscFlags []string `json:"runscFlags,omitempty"`

	// BuildDefaultImage has the machine build the image for kernels and jobs.
	BuildDefaultImage bool `json:"buildDefaultImage,omitempty"`

	// Nodes are the further machines that may join this hub.
	Nodes []string `json:"nodes,omitempty"`
}

// Secrets are kept on the machine, where only root can read them.
type Secrets struct {
	APIToken         string `json:"apiToken,omitempty"`
	WorkshopKey      string `json:"workshopKey,omitempty"`
	AdminKey         string `json:"adminKey,omitempty"`
	OIDCClientSecret string `json:"oidcClientSecret,omitempty"`
	TLSCert          string `json:"tlsCert,omitempty"` // PEM
	TLSKey           string `json:"tlsKey,omitempty"`
	Cloud            Cloud  `json:"cloud,omitzero"`

	// Join makes the machine a further node of the hub that issued it.
	Join string `json:"join,omitempty"`
}

// HubNode is the name of the node on the hub's own machine.
const HubNode = "hub"

var nodeName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// Check refuses what is wrong on any machine. It does not read Config.
func (s Settings) Check(secrets Secrets) error {
	var problems []error
	refuse := func(condition bool, format string, args ...any) {
		if condition {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	_, notIP := netip.ParseAddr(s.Address)
	refuse(notIP != nil && (s.Address != "" || secrets.Join != "" || len(s.Nodes) > 0),
		`address %q is not an IP address. In a cluster, write the one at which the other machines reach this one, such as "10.0.0.7".`, s.Address)
	refuse(secrets.Join != "" && len(s.Nodes) > 0, "a further node has no nodes of its own. List them on the hub.")
	for _, name := range s.Nodes {
		refuse(!nodeName.MatchString(name) || name == HubNode, `nodes %q is not a node's name. Write lower-case letters, digits and dashes, such as "node-1".`, name)
	}
	for _, class := range s.Runtimes {
		refuse(!slices.Contains(profile.RuntimeClasses, class), `runtimes %q does not exist. Write "kata", "gvisor" or "runc".`, class)
	}
	if secrets.TLSCert+secrets.TLSKey != "" {
		_, err := tls.X509KeyPair([]byte(secrets.TLSCert), []byte(secrets.TLSKey))
		refuse(err != nil, "tls.cert and tls_key are not a pair: %v.", err)
	}
	refuse(secrets.Join != "" && secrets.Cloud != Cloud{}, "a further node needs no cloud credentials. Give them to the hub.")
	return errors.Join(append(problems, secrets.Cloud.check())...)
}

// CheckRevoked refuses a Config's revoked_nodes if they contradict the rest.
func (s Settings) CheckRevoked(revoked []string, secrets Secrets) error {
	for _, name := range revoked {
		switch {
		case secrets.Join != "":
			return errors.New("a further node has no revoked_nodes. List them on the hub.")
		case name == HubNode:
			return fmt.Errorf("revoked_nodes %q is the hub's own machine, which holds every key. Set up a new hub instead.", name)
		case slices.Contains(s.Nodes, name):
			return fmt.Errorf("%q is in both nodes and revoked_nodes. Take it out of nodes, and give a machine that replaces it another name.", name)
		}
	}
	return nil
}

// ErrOneMachine refuses further nodes, a join token or revoked nodes together with runner "docker".
var ErrOneMachine = errors.New(`runner "docker" is for one machine, so it takes no nodes, revoked_nodes or join token. Remove them, or use runner "nomad".`)

// CheckWarehouse refuses a folder that a service cannot be given.
func CheckWarehouse(root string) error {
	switch root = strings.TrimSpace(root); {
	case root == "" || strings.Contains(root, "://"):
	case !strings.HasPrefix(root, "/"):
		return fmt.Errorf(`warehouse %q is not a whole path. Write one on the machine, such as "/srv/warehouse".`, root)
	case strings.ContainsAny(root, `"'\:`) || strings.ContainsFunc(root, unicode.IsControl):
		return fmt.Errorf("warehouse %q has a quote, a backslash, a colon or a control character. Write a folder without.", root)
	}
	return nil
}

// Digest tells whether two machines were given the same settings.
func (s Settings) Digest() string {
	encoded, _ := json.Marshal(s)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// Status is what a machine is now.
type Status struct {
	Settings   string            `json:"settings"`             // their Digest
	Binary     string            `json:"binary"`               // the SHA-256 of its sandhub
	NodeBinary string            `json:"nodeBinary,omitempty"` // of its sandhub-node
	SQLBinary  string            `json:"sqlBinary,omitempty"`  // and of its sandhub-sql
	Pending    []string          `json:"pending"`              // the steps that a set-up would take
	Images     map[string]string `json:"images"`               // those that are loaded, by what they came from
	Invites    map[string]string `json:"invites"`              // a Secrets.Join for each of the Nodes
}

// An Image is to be loaded from an archive on the machine, or pulled.
type Image struct {
	// Source is the archive's SHA-256, or the reference to pull.
	Source string `json:"source"`

	Archive  string `json:"archive,omitempty"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// Request is what `sandhub host setup --request` reads from standard input.
type Request struct {
	Spec
	Images []Image `json:"images"` // nil leaves the machine's as they are

	// NodeBinary is the sandhub-node to install. The default is the one beside sandhub, or else sandhub itself.
	NodeBinary string `json:"nodeBinary,omitempty"`

	// SQLBinary is the sandhub-sql to install for a warehouse. The default is the one beside sandhub.
	SQLBinary string `json:"sqlBinary,omitempty"`

	// KeepSecrets lets those that are empty keep the value that the machine has.
	KeepSecrets bool `json:"-"`
}

// WarningPrefix begins each line of a set-up's output that the operator should see, although it succeeds.
const WarningPrefix = "Warning: "

// Where a machine keeps sandhub, its agent and wrapper, and the query worker that a hub looks for beside itself.
const (
	Binary     = "/usr/local/bin/sandhub"
	NodeBinary = Binary + "-node"
	SQLBinary  = Binary + "-sql"
)
