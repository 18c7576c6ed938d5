package process

import (
	"fmt"
	"os"

	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func (r *Runner) environments() envstore.Store { return envstore.Store(r.dir + ".environments") }

// unpackEnvironment unpacks an environment if that is needed, and clears away unused ones.
func (r *Runner) unpackEnvironment(env *sandbox.Environment) error {
	if env == nil {
		return nil
	}
	r.unpacking.Lock()
	defer r.unpacking.Unlock()
	store := r.environments()
	if store.Use(env.Digest) {
		return nil
	}
	r.mu.Lock()
	for _, b := range r.boxes {
		store.Use(b.Environment)
	}
	r.mu.Unlock()
	if err := store.Prune(); err != nil {
		r.log.Warn("removing unused environments", "error", err)
	}
	archive, err := os.Open(env.Archive)
	if err == nil {
		defer archive.Close()
		err = store.Add(env.Digest, archive)
	}
	if err != nil {
		return startFailed(fmt.Sprintf("The environment cannot be used: %v.", err))
	}
	return nil
}
