package containerspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/node/orders"
)

// RecordLabel holds a container's Record, and marks it as the Docker runner's.
const RecordLabel = "sandhub.orders"

// A Claim is what a sandbox holds of its node until it ends.
type Claim struct {
	MilliCPU    int64  `json:"milliCPU"`
	MemoryBytes int64  `json:"memoryBytes"`
	GPU         string `json:"gpu,omitempty"` // its UUID
}

// A Record is what an agent that restarts must know of a container.
// Labels appear in Docker's events, so it has no command and no variable's value.
type Record struct {
	Class   string `json:"class"`
	ImageID string `json:"imageID"` // of the image that the profile names
	Claim   Claim  `json:"claim"`

	Stock *Stock `json:"stock,omitempty"` // nil behind the wrapper, whose orders are in the environment
}

// Stock is the rest of the Record of a container under a stock runtime.
type Stock struct {
	Orders orders.Orders `json:"orders"`

	// The first process may have others.
	User    string `json:"user"`
	WorkDir string `json:"workDir"`

	Disks  []string `json:"disks,omitempty"`  // those whose bandwidth is capped, as "major:minor"
	Dotted []string `json:"dotted,omitempty"` // the variables that kata.KeepSpace has put between dots
}

// ReadRecord finds the record among a container's labels.
func ReadRecord(labels map[string]string) (r Record, err error) {
	text, found := labels[RecordLabel]
	if !found {
		return r, errors.New("it has no label " + RecordLabel)
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, fmt.Errorf("its label %s: %w", RecordLabel, err)
	}
	return r, nil
}

// OrdersFor returns the orders, with those of the container's variables that an exec cannot simply inherit.
func (s *Stock) OrdersFor(environ []string) orders.Orders {
	o := s.Orders
	o.Env = map[string]string{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= 2 && slices.Contains(s.Dotted, name) {
			o.Env[name] = value[1 : len(value)-1]
		}
	}
	return o
}
