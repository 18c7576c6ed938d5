package api

import "github.com/sandhub/sandhub/internal/definition/wire"

// ProfileSpec is a profile as it was written. A nil field takes its default.
// Sizes are Kubernetes quantities, and durations are seconds.
type ProfileSpec = wire.ProfileSpec

// App is the web app that a profile runs.
type App = wire.App

// Profile is a named ProfileSpec, as the hub holds it.
type Profile = wire.Profile
