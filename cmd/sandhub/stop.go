package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/hubserver/api"
)

func stopCommand() *cobra.Command {
	var o operator
	return o.addFlags(&cobra.Command{
		Use: "stop SEAT...", Short: "Stop sandboxes, and wait until they have ended", Args: cobra.MinimumNArgs(1),
		Long: "Stop sandboxes, and wait until they have ended. Their owners keep their seats, and lose their files.",
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, stopped := cmd.Context(), []api.Sandbox{}
			var errs []error
			for _, name := range names {
				s, err := o.find(ctx, name)
				if err == nil {
					s, err = o.hub().StopSandbox(ctx, s.ID)
				}
				if errs = append(errs, err); err == nil {
					stopped = append(stopped, s)
				}
			}
			for i := range stopped {
				err := awaitEnd(ctx, o.hub(), &stopped[i])
				if errs = append(errs, err); err == nil && !o.asJSON {
					_, _ = fmt.Fprintln(cmd.OutOrStdout(), stopped[i].ID)
				}
			}
			if o.asJSON {
				errs = append(errs, printJSON(cmd, stopped))
			}
			return errors.Join(errs...)
		},
	})
}

func awaitEnd(ctx context.Context, hub *api.Client, s *api.Sandbox) error {
	const patience = time.Minute
	for began := time.Now(); s.State != api.StateEnded; time.Sleep(100 * time.Millisecond) {
		now, err := hub.Sandbox(ctx, s.ID)
		if err != nil {
			return err
		} else if *s = now; time.Since(began) > patience {
			return fmt.Errorf("%s is still stopping, and the hub goes on with that. See `sandhub nodes`", s.ID)
		}
	}
	return nil
}
