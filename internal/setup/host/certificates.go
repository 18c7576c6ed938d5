package host

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sandhub/sandhub/internal/node/nodetls"
)

// A hub keeps two authorities, so that no certificate for Nomad opens an agent.
const (
	nomadAuthority nodetls.Folder = privateDir + "/nomad-authority"
	agentAuthority nodetls.Folder = privateDir + "/agent-authority"

	nomadCerts = etcDir + "/nomad-certs/"
	agentCerts = etcDir + "/agent-certs/"
)

// credentials are a certificate with its key and its authority, in PEM.
type credentials struct{ CA, Cert, Key []byte }

// An invitation is all that one further node needs. It holds no authority's key.
type invitation struct {
	Name     string
	Server   string // the hub's address
	Runtimes []string
	Token    string // for Nomad

	Client, CLI, Agent credentials
}

const invitationPrefix = "sandhub-join-1."

func readInvitation(token string) (*invitation, error) {
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(token), ""), invitationPrefix)
	content, err := base64.RawURLEncoding.DecodeString(encoded)
	var invited invitation
	if !ok || err != nil || json.Unmarshal(content, &invited) != nil || invited.Name == "" {
		return nil, errors.New("the join token is not whole. Take it from `sandhub host status` on the hub")
	}
	return &invited, nil
}

func read(files nodetls.Files) (c credentials, err error) {
	for path, into := range map[string]*[]byte{files.CA: &c.CA, files.Cert: &c.Cert, files.Key: &c.Key} {
		if err == nil {
			*into, err = os.ReadFile(path)
		}
	}
	return c, err
}

// Issuing is done once, by one step. Everything else only reads.
func (m *machine) issue() error {
	_, errServer := nomadAuthority.Nomad("server", "server", "client")
	_, errCLI := nomadAuthority.Nomad("cli", "cli")
	_, errHub := agentAuthority.Hub()
	errs := []error{errServer, errCLI, errHub}
	for _, name := range m.spec.Nodes {
		_, errClient := nomadAuthority.Nomad("node-"+name, "client")
		_, errAgent := agentAuthority.Node(name)
		errs = append(errs, errClient, errAgent)
	}
	return errors.Join(errs...)
}

func (m *machine) invite(name string) (string, error) {
	invited := invitation{Name: name, Server: m.spec.Address, Runtimes: m.runtimes, Token: m.record.NomadTokens.Nodes[name]}
	var errClient, errCLI, errAgent error
	invited.Client, errClient = read(nomadAuthority.Files("node-" + name))
	invited.CLI, errCLI = read(nomadAuthority.Files("cli"))
	invited.Agent, errAgent = read(agentAuthority.Files("node-" + name))
	return invitationPrefix + base64.RawURLEncoding.EncodeToString(asJSON(invited)), errors.Join(errClient, errCLI, errAgent)
}

func (c credentials) files(dir, holder string, forHub bool) []file {
	key := file{path: dir + holder + ".key", content: c.Key, mode: 0o600}
	if forHub {
		key.mode, key.forHub = 0o640, true
	}
	return []file{key, {path: dir + holder + ".pem", content: c.Cert, mode: 0o644}, {path: dir + "ca.pem", content: c.CA, mode: 0o644}}
}

func (m *machine) certificateSteps() []step {
	const name = "put the certificates in place"
	if invited := m.invited; invited != nil {
		return []step{filesStep(name, func() ([]file, error) {
			files := append(invited.Client.files(nomadCerts, "agent", false), invited.CLI.files(nomadCerts, "cli", false)...)
			return append(files, invited.Agent.files(agentCerts, "node", false)...), nil
		})}
	}
	own := func() ([]file, error) {
		server, errServer := read(nomadAuthority.Files("server"))
		cli, errCLI := read(nomadAuthority.Files("cli"))
		hub, errHub := read(agentAuthority.Files("hub"))
		if err := errors.Join(errServer, errCLI, errHub); err != nil {
			return nil, fmt.Errorf("reading the certificates: %w", err)
		}
		files := append(server.files(nomadCerts, "agent", false), cli.files(nomadCerts, "cli", true)...)
		return append(files, hub.files(agentCerts, "hub", true)...), nil
	}
	return []step{{
		name: "issue certificates",
		done: func(context.Context) bool {
			_, err := own()
			for _, node := range m.spec.Nodes {
				_, missing := m.invite(node)
				err = errors.Join(err, missing)
			}
			return err == nil
		},
		apply: func(context.Context) error { return m.issue() },
	}, filesStep(name, own)}
}
