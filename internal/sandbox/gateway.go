package sandbox

import "net/http"

// A Gateway is the hub as its sandboxes see it. They reach it at the URL that
// replaces {gateway} in Spec.AddressEnv, whatever their egress.
type Gateway interface {
	http.Handler

	// Refused hears that a sandbox was refused a connection to a host and port.
	// Runners may drop repeats.
	Refused(id, destination string)
}

// CallerHeader holds the id of the sandbox that a request to the gateway came
// from, if the runner can tell. A sandbox cannot set it. It is not enough to
// know a sandbox by: that takes its secret.
const CallerHeader = "Sandhub-Caller"
