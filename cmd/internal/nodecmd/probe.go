package nodecmd

import (
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/internal/node/probe"
)

// Probe is the app of the doctor's sandboxes. The agent makes their image of its own program.
func Probe() *cobra.Command {
	return &cobra.Command{
		Use:    "probe",
		Short:  "Be the app of one of the doctor's sandboxes",
		Hidden: true,
		RunE: func(*cobra.Command, []string) error {
			if os.Getenv("SANDHUB_SECRET") == "" {
				return errors.New("the probe runs only in a sandbox")
			}
			server := http.Server{Addr: ":" + os.Getenv("PORT"), Handler: probe.Handler(), ReadHeaderTimeout: time.Minute}
			return server.ListenAndServe()
		},
	}
}
