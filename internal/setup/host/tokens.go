package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/nomad/acl"
)

const (
	hubPolicy  = "sandhub-hub"
	nodePolicy = "sandhub-node"
)

var policies = map[string]string{hubPolicy: acl.Hub, nodePolicy: acl.Node}

// nomadTokens are the secrets of a hub's Nomad.
type nomadTokens struct {
	Management, Hub string
	Node            string // of the agent on the hub's machine

	// Nodes has one for each further node that was ever invited and is not revoked.
	Nodes map[string]string
}

// adopt fills in a record of an earlier release, which gave Node to every node that it invited.
func (t *nomadTokens) adopt(invited []string) {
	if t.Nodes != nil {
		return
	}
	t.Nodes = map[string]string{}
	for _, name := range invited {
		t.Nodes[name] = t.Node
	}
}

// accessors returns the id of each token that Nomad has, by its secret.
func accessors(client *nomad.Client) (map[string]string, error) {
	stubs, _, err := client.ACLTokens().List(nil)
	if err != nil {
		return nil, err
	}
	all := map[string]string{}
	for _, stub := range stubs {
		token, _, err := client.ACLTokens().Info(stub.AccessorID, nil)
		if err != nil {
			return nil, err
		}
		all[token.SecretID] = token.AccessorID
	}
	return all, nil
}

// inForce reports whether settle has nothing to do.
func (t *nomadTokens) inForce(client *nomad.Client, nodes, revoked []string) bool {
	for name, rules := range policies {
		if policy, _, err := client.ACLPolicies().Info(name, nil); err != nil || policy.Rules != rules {
			return false
		}
	}
	live, err := accessors(client)
	return err == nil && live[t.Hub] != "" && live[t.Node] != "" &&
		!slices.ContainsFunc(nodes, func(name string) bool { return live[t.Nodes[name]] == "" }) &&
		!slices.ContainsFunc(revoked, func(name string) bool { return t.Nodes[name] != "" })
}

// settle deletes the tokens of revoked nodes, and then gives a new one to each
// holder that has none, as those that shared a deleted one now do.
func (t *nomadTokens) settle(client *nomad.Client, nodes, revoked []string) error {
	for name, rules := range policies {
		if _, err := client.ACLPolicies().Upsert(&nomad.ACLPolicy{Name: name, Rules: rules}, nil); err != nil {
			return err
		}
	}
	live, err := accessors(client)
	if err != nil {
		return err
	}
	for _, name := range revoked {
		if id := live[t.Nodes[name]]; id != "" {
			if _, err := client.ACLTokens().Delete(id, nil); err != nil {
				return err
			}
		}
		delete(live, t.Nodes[name])
		delete(t.Nodes, name)
	}
	ensure := func(secret, name, policy string) string {
		if err != nil || live[secret] != "" {
			return secret
		}
		var made *nomad.ACLToken
		if made, _, err = client.ACLTokens().Create(&nomad.ACLToken{Name: name, Type: "client", Policies: []string{policy}}, nil); err != nil {
			return secret
		}
		return made.SecretID
	}
	t.Hub, t.Node = ensure(t.Hub, hubPolicy, hubPolicy), ensure(t.Node, nodePolicy, nodePolicy)
	for _, name := range nodes {
		t.Nodes[name] = ensure(t.Nodes[name], nodePolicy+"/"+name, nodePolicy)
	}
	return err
}

// replacedSince names the nodes whose join tokens hold a token that is gone.
func (t *nomadTokens) replacedSince(before map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Nodes)), func(name string) bool { return before[name] == "" || before[name] == t.Nodes[name] })
}

func (m *machine) tokenStep() step {
	tokens, nodes, revoked := &m.record.NomadTokens, m.spec.Nodes, m.revoked()
	return step{
		name: "make Nomad's policies and tokens",
		rename: func(context.Context) string {
			if slices.ContainsFunc(revoked, func(name string) bool { return tokens.Nodes[name] != "" }) {
				return "delete the Nomad tokens of revoked nodes"
			}
			return "make Nomad's policies and tokens"
		},
		done: func(context.Context) (done bool) {
			_ = withNomad(tokens.Management, func(client *nomad.Client) error {
				done = tokens.inForce(client, nodes, revoked)
				return nil
			})
			return done
		},
		apply: func(ctx context.Context) error {
			// The secret is chosen and kept first, so that no interruption can lose it.
			if tokens.Management == "" {
				tokens.Management = newUUID()
			}
			if err := m.save(); err != nil {
				return err
			}
			err := await(ctx, time.Minute, func() error {
				return withNomad(tokens.Management, func(client *nomad.Client) error {
					if _, _, err := client.ACLTokens().Self(nil); err != nil {
						if _, _, err := client.ACLTokens().BootstrapOpts(tokens.Management, nil); err != nil {
							return err
						}
					}
					return tokens.settle(client, nodes, revoked)
				})
			})
			return errors.Join(err, m.save())
		},
	}
}

func newUUID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b)
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
