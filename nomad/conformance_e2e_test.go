//go:build e2e

package nomad

import (
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest"
)

func TestConformance(t *testing.T) {
	eachRuntime(t, func(t *testing.T, class string) {
		sandboxtest.Run(t, sandboxtest.Target{
			Open: func(t *testing.T, hub string) sandbox.Runner { return newRunner(t, hub) },
			Base: baseSpec(class),
			App:  webApp,
		})
	})
}
