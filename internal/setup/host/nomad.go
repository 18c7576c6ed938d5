package host

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const nomadAddress = "https://127.0.0.1:4646"

// The API is on loopback only. So is the gossip, which keeps Raft's one peer at
// an address that never changes.
const nomadConfig = `name                 = %q
data_dir             = "` + nomadDir + `"
disable_update_check = true

addresses {
  http = "127.0.0.1"
  rpc  = %q
  serf = "127.0.0.1"
}
advertise {
  http = "127.0.0.1"
  rpc  = %q
  serf = "127.0.0.1"
}

acl { enabled = true }
tls {
  http                   = true
  rpc                    = true
  verify_server_hostname = true
  verify_https_client    = true
  ca_file                = "` + nomadCerts + `ca.pem"
  cert_file              = "` + nomadCerts + `agent.pem"
  key_file               = "` + nomadCerts + `agent.key"
}

server {
  enabled          = %t
  bootstrap_expect = 1
  heartbeat_grace  = "1m" # a node that boots a room of VMs is slow, not lost
}
client {
  enabled           = true
  servers           = [%q]
  network_interface = "lo"
  options = {
    "driver.allowlist"     = "docker"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }
  reserved { memory = 1024 }
}
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}

plugin "docker" {
  config {
    allow_runtimes = [%s]
    gc {
      image     = false
      container = false
    }
  }
}
`

func (m *machine) nomadFiles() ([]file, error) {
	name, bind, advertise, server := hostspec.HubNode, "127.0.0.1", "127.0.0.1", "127.0.0.1"
	if m.invited != nil {
		name, server = m.invited.Name, m.invited.Server
	} else if m.clustered() {
		bind, advertise = "0.0.0.0", m.spec.Address
	}
	var runtimes []string
	for _, class := range m.runtimes {
		runtimes = append(runtimes, strconv.Quote("sandhub-"+class))
	}
	text := fmt.Sprintf(nomadConfig, name, bind, advertise, m.invited == nil, net.JoinHostPort(server, "4647"), strings.Join(runtimes, ", "))
	return []file{{path: nomadFile, content: []byte(managedNote + text), mode: 0o644}, unitFile(nomadUnit, fmt.Sprintf(nomadService, find("nomad")))}, nil
}

func (m *machine) nodeToken() string {
	if m.invited != nil {
		return m.invited.Token
	}
	return m.record.NomadTokens.Node
}

// withNomad calls use with a client that has a token.
func withNomad(token string, use func(*nomad.Client) error) error {
	client, err := nomad.NewClient(&nomad.Config{
		Address: nomadAddress, SecretID: token,
		TLSConfig: &nomad.TLSConfig{CACert: nomadCerts + "ca.pem", ClientCert: nomadCerts + "cli.pem", ClientKey: nomadCerts + "cli.key"},
	})
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}

func query(ctx context.Context) *nomad.QueryOptions { return new(nomad.QueryOptions).WithContext(ctx) }

func (m *machine) nomadSteps() []step {
	service := m.serviceStep(nomadUnit, []string{nomadFile, unitDir + "/" + nomadUnit, nomadCerts + "agent.pem"}, m.nomadHasLeader)
	service.needs = append(service.needs, dockerUnit) // systemd restarts the one with the other
	steps := []step{filesStep("write Nomad's config and unit", m.nomadFiles), service}
	if m.invited != nil {
		return steps
	}
	return append(steps, m.tokenStep(), m.spreadStep())
}

func (m *machine) nomadHasLeader(context.Context) error {
	return withNomad(m.nodeToken(), func(client *nomad.Client) error {
		_, err := client.Status().Leader()
		if err != nil && m.invited != nil {
			return fmt.Errorf("%w. Check that port 4647 of the hub, %s, is open to this machine", err, m.invited.Server)
		}
		return err
	})
}

// spreadStep goes through the API, since a server reads this setting from its file only once.
func (m *machine) spreadStep() step {
	withSettings := func(ctx context.Context, use func(*nomad.Client, *nomad.SchedulerConfiguration) error) error {
		return withNomad(m.record.NomadTokens.Management, func(client *nomad.Client) error {
			now, _, err := client.Operator().SchedulerGetConfiguration(query(ctx))
			if err != nil {
				return err
			}
			return use(client, now.SchedulerConfig)
		})
	}
	return step{
		name: "have Nomad spread sandboxes over the nodes",
		done: func(ctx context.Context) (spreads bool) {
			_ = withSettings(ctx, func(_ *nomad.Client, settings *nomad.SchedulerConfiguration) error {
				spreads = settings.SchedulerAlgorithm == nomad.SchedulerAlgorithmSpread
				return nil
			})
			return spreads
		},
		apply: func(ctx context.Context) error {
			return await(ctx, time.Minute, func() error {
				return withSettings(ctx, func(client *nomad.Client, settings *nomad.SchedulerConfiguration) error {
					settings.SchedulerAlgorithm = nomad.SchedulerAlgorithmSpread
					_, _, err := client.Operator().SchedulerSetConfiguration(settings, new(nomad.WriteOptions).WithContext(ctx))
					return err
				})
			})
		},
	}
}

// nodeIsFit asks the servers, since it is they who must know.
func (m *machine) nodeIsFit(ctx context.Context) error {
	return withNomad(m.nodeToken(), func(client *nomad.Client) error {
		self, err := client.Agent().Self()
		if err != nil {
			return err
		}
		node, _, err := client.Nodes().Info(self.Stats["client"]["node_id"], query(ctx))
		if err != nil {
			return err
		}
		has := strings.Split(node.Attributes["driver.docker.runtimes"], ",")
		lacksRuntime := slices.ContainsFunc(m.runtimes, func(class string) bool { return !slices.Contains(has, "sandhub-"+class) })
		if node.Status != nomad.NodeStatusReady || node.Meta["sandhub.fit"] != "true" || lacksRuntime {
			return fmt.Errorf("Nomad does not know the node as fit for sandboxes: it is %s, with the runtimes %q", node.Status, has)
		}
		return nil
	})
}
