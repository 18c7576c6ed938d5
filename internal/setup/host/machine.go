package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const recordFile = privateDir + "/host.json"

// A record is what set-up remembers. It is written before each change that it
// describes, so that an interrupted one can be finished or undone.
type record struct {
	Spec hostspec.Spec `json:"spec"`

	Installed []string          `json:"installed,omitempty"` // the programs that were not there before
	Started   map[string]string `json:"started,omitempty"`   // a digest of what each unit last started with
	Images    map[string]string `json:"images,omitempty"`    // "names=ids", by source

	// DockerBefore holds the keys of daemon.json that set-up changed, as they were.
	DockerBefore map[string]json.RawMessage `json:"dockerBefore,omitempty"`

	// OnDocker says which runner made the machine's sandboxes. It follows Spec once the other's are gone.
	OnDocker bool `json:"onDocker,omitempty"`

	NomadTokens nomadTokens `json:"nomadTokens"`
}

type machine struct {
	spec     hostspec.Spec
	record   record
	invited  *invitation // nil on a hub
	config   *config.Config
	file     []byte // the whole of sandhub.hcl
	runtimes []string

	nodeBinary, sqlBinary string // the sandhub-node and the sandhub-sql that the machine is to have
}

func readRecord() (r record, err error) {
	r.Started, r.Images, r.DockerBefore = map[string]string{}, map[string]string{}, map[string]json.RawMessage{}
	content, err := os.ReadFile(recordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return r, ErrNotSetUp
	}
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	return r, err
}

func storedMachine() (*machine, error) {
	r, err := readRecord()
	if err != nil {
		return nil, err
	}
	return newMachine(r.Spec, false)
}

func newMachine(spec hostspec.Spec, keepSecrets bool) (m *machine, err error) {
	m = &machine{spec: spec, nodeBinary: hostspec.NodeBinary, sqlBinary: hostspec.SQLBinary}
	m.record, err = readRecord()
	fresh := errors.Is(err, ErrNotSetUp)
	if err != nil && !fresh {
		return nil, fmt.Errorf("reading %s: %w", recordFile, err)
	}
	m.record.NomadTokens.adopt(agentAuthority.Nodes())
	kept, given := m.record.Spec.Secrets, &m.spec.Secrets
	if keepSecrets {
		given.Join, given.AdminKey = cmp.Or(given.Join, kept.Join), cmp.Or(given.AdminKey, kept.AdminKey)
		given.WorkshopKey, given.OIDCClientSecret = cmp.Or(given.WorkshopKey, kept.WorkshopKey), cmp.Or(given.OIDCClientSecret, kept.OIDCClientSecret)
		given.Cloud = cmp.Or(given.Cloud, kept.Cloud)
	}
	if !fresh && (given.Join == "") != (kept.Join == "") {
		return nil, errors.New("a hub cannot become a further node, nor the reverse. Run `sandhub host remove` first")
	}
	if given.Join == "" {
		given.APIToken = cmp.Or(given.APIToken, kept.APIToken, rand.Text())
	} else if m.invited, err = readInvitation(given.Join); err != nil {
		return nil, err
	}
	if err := errors.Join(m.spec.Check(*given), m.completeConfig()); err != nil {
		return nil, err
	}
	if err := m.spec.CheckRevoked(m.revoked(), *given); err != nil {
		return nil, err
	}
	if fresh {
		m.record.OnDocker = m.onDocker()
	}
	m.chooseRuntimes()
	return m, nil
}

func (m *machine) clustered() bool { return m.invited != nil || len(m.spec.Nodes) > 0 }

func (m *machine) revoked() []string {
	if nomad, ok := m.config.Runner.(*config.Nomad); ok {
		return nomad.RevokedNodes
	}
	return nil
}

func (m *machine) chooseRuntimes() {
	m.runtimes = slices.Clone(m.spec.Runtimes)
	if m.invited != nil {
		m.runtimes = append(m.runtimes, m.invited.Runtimes...)
	} else {
		m.runtimes = append(m.runtimes, m.config.Runner.Abilities().DefaultRuntime)
		for _, p := range m.config.Profiles {
			m.runtimes = append(m.runtimes, m.config.RuntimeClassOf(p))
		}
	}
	slices.Sort(m.runtimes)
	m.runtimes = slices.Compact(m.runtimes)
}

func (m *machine) uses(runtime string) bool { return slices.Contains(m.runtimes, runtime) }

func (m *machine) save() error {
	content, err := json.MarshalIndent(m.record, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(etcDir, 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(privateDir, 0o700); err != nil {
		return err
	}
	return file{path: recordFile, content: content, mode: 0o600}.write()
}

func (m *machine) recordStep(images []hostspec.Image) step {
	// An image that is no longer asked for stays in Docker, since a profile may use it.
	unwanted := func(source, _ string) bool {
		return images != nil && !slices.ContainsFunc(images, func(image hostspec.Image) bool { return image.Source == source })
	}
	return step{
		name: "record the settings",
		done: func(context.Context) bool {
			for source := range m.record.Images {
				if unwanted(source, "") {
					return false
				}
			}
			return m.record.Spec.Digest() == m.spec.Digest() && m.record.Spec.Secrets == m.spec.Secrets
		},
		apply: func(context.Context) error {
			m.record.Spec = m.spec
			maps.DeleteFunc(m.record.Images, unwanted)
			return m.save()
		},
	}
}
