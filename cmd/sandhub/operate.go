package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/config"
)

// An operator is what the commands that work on a running hub have in common.
type operator struct {
	endpoint string
	asJSON   bool
}

func (o *operator) addFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&o.endpoint, "endpoint", "", "the hub's URL (default $SANDHUB_ENDPOINT, or http://"+config.DefaultListen+")")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print the results as JSON")
	return cmd
}

func (o *operator) hub() *api.Client {
	return &api.Client{
		Endpoint: strings.TrimSpace(cmp.Or(o.endpoint, os.Getenv("SANDHUB_ENDPOINT"), "http://"+config.DefaultListen)),
		Token:    strings.TrimSpace(os.Getenv("SANDHUB_API_TOKEN")),
	}
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
}

// find takes the name of a seat, a notebook or a job, or the beginning of a sandbox's id.
func (o *operator) find(ctx context.Context, typed string) (api.Sandbox, error) {
	all, err := o.hub().Sandboxes(ctx)
	if err != nil {
		return api.Sandbox{}, err
	}
	typed = strings.TrimSpace(typed)
	lower := strings.ToLower(typed)
	// A notebook that has no kernel just now must not stand for a stranger's sandbox.
	const leastPrefix = 4
	_, err = o.hub().Notebook(ctx, typed)
	mayBeAPrefix := len(lower) >= leastPrefix && api.IsNotFound(err)
	for _, matches := range []func(api.Sandbox) bool{
		func(s api.Sandbox) bool { return s.ID == lower || (s.Kind == "seat" && s.Owner == lower) },
		func(s api.Sandbox) bool { return s.Kind == "kernel" && s.Notebook == typed && typed != "" },
		func(s api.Sandbox) bool { return mayBeAPrefix && strings.HasPrefix(s.ID, lower) },
	} {
		found := slices.DeleteFunc(slices.Clone(all), func(s api.Sandbox) bool { return !matches(s) })
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return api.Sandbox{}, fmt.Errorf("%q could be any of %d sandboxes. Give the whole id, from `sandhub ls`", typed, len(found))
		}
	}
	id := lower
	if strings.HasPrefix(lower, "job-") {
		job, err := o.hub().Job(ctx, lower, 0)
		if err != nil {
			return api.Sandbox{}, err
		}
		id = job.Sandbox
	}
	if id != "" {
		if ended, err := o.hub().Sandbox(ctx, id); !api.IsNotFound(err) {
			return ended, err
		}
	}
	return api.Sandbox{}, fmt.Errorf("no seat, notebook or job called %q has a sandbox, and none has that id. See `sandhub ls --all`", typed)
}
