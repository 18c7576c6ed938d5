// Package nodeapi is the protocol between the hub and a node agent, and its client.
// Under Nomad a sandbox goes by its allocation here, so a replacement is never taken for it.
package nodeapi

import "github.com/sandhub/sandhub/internal/sandbox"

// Names that jobs and the node agent agree on.
const (
	SandboxLabel = "sandhub.job"     // marks a container as a sandbox
	MetaSocket   = "sandhub.socket"  // node meta: where the agent listens
	MetaFit      = "sandhub.fit"     // node meta: "true" once the network is closed
	MetaAddress  = "sandhub.address" // node meta: where it listens with TLS, if it does
	MetaSpot     = "sandhub.spot"    // node meta: "true" if only spot profiles may run there
	NodeHeader   = "Sandhub-Node"    // the Nomad node that a request is meant for
	Protocol     = "sandhub-node/v1" // what dial and exec upgrade to
)

// KataRuntime is Docker's name for the runtime whose sandboxes are virtual machines.
const KataRuntime = WrapperPrefix + Kata

// EnvironmentLabel holds the digest of a container's environment.
const EnvironmentLabel = "sandhub.environment"

// An ImageRequest asks a node to make an image ready for sandboxes.
type ImageRequest struct {
	Name     string `json:"name"`
	WorkDir  string `json:"workDir"`  // empty for the image's
	Writable bool   `json:"writable"` // the user must own the files in WorkDir
	Pull     bool   `json:"pull"`     // fetch the image if it is absent

	NoVolumes bool   `json:"noVolumes,omitempty"`
	User      string `json:"user,omitempty"` // as a Spec has it
}

// ImageFor is the request for the image that an agent itself starts a sandbox from.
func ImageFor(spec sandbox.Spec) ImageRequest {
	return ImageRequest{Name: spec.Image, WorkDir: spec.WorkDir, User: spec.User, Writable: spec.Limits.DiskBytes > 0, NoVolumes: true}
}

// A HealthRequest names the images that a node should have.
type HealthRequest struct {
	Images []string `json:"images"`
}

// A SurveyRequest names the sandbox for whose sake a node is surveyed.
type SurveyRequest struct {
	Alloc string `json:"alloc"`
}

// A Refusal is the body of every answer that is not a success.
type Refusal struct {
	Message    string        `json:"message"`
	Cause      sandbox.Cause `json:"cause,omitempty"` // set if trying again is of no use
	NotRunning bool          `json:"notRunning,omitempty"`
	NoDocker   bool          `json:"noDocker,omitempty"`
}

// A NoDockerError says why an agent cannot reach Docker.
type NoDockerError string

func (e NoDockerError) Error() string { return string(e) }

// An ExecRequest starts an exec. After the upgrade, the hub sends a gob stream
// of ExecInput, and the agent one of ExecOutput.
type ExecRequest struct {
	Args     []string      `json:"args"`
	Terminal *sandbox.Size `json:"terminal,omitempty"`
}

// ExecInput is one event on the way to a command.
type ExecInput struct {
	Stdin      []byte
	CloseStdin bool
	Resize     *sandbox.Size
}

// ExecOutput is one event on the way from a command. An empty one is a heartbeat.
type ExecOutput struct {
	Stdout, Stderr []byte
	Exited         bool
	ExitCode       int
	Error          string
}
