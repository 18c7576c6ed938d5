//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/setup/doctor"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestTheDockerRunnerHasKernelsJobsThePoolAndTheDoctor(t *testing.T) {
	index := rig.NewIndex(t, rig.ListenIn(t, rig.Outside(t), "10.81.0.2:0"))
	hub := rig.OnDocker(t, labWith(rig.WebApp+"\nwarm_pool_size = 1\ncpu_reserve = \"50m\"\nmemory = \"128Mi\"")+fmt.Sprintf(`
		package_index   = %q
		default_profile = "python"
		profile "python" {
		  image       = %q
		  cpu_reserve = "100m"
		}`, index.URL, rig.PythonImage(t)))

	t.Run("a login takes from the pool", func(t *testing.T) {
		ready, browser := hub.AwaitPool(1)[0].Owner, hub.Browser()
		browser.Login(hubtest.Key)
		browser.Await().Expect(t, 200, "hello")
		expectText(t, browser.Prefix, ready)
		if next := hub.AwaitPool(1)[0].Owner; next == ready {
			t.Error("the sandbox is still in the pool")
		}
	})
	t.Run("a kernel and a job share an environment", func(t *testing.T) {
		ada := hub.User("ada")
		notebook(t, ada, "a", api.NotebookSpec{Packages: &[]string{"greeting"}})
		expectText(t, rig.Cell(t, ada, "a", "import greeting, os; print(greeting.text, os.uname().release)"), "hello two! 4.4.0")
		expectEnvironmentAfterACrash(t, hub, ada, "a")
	})
	t.Run("the doctor passes", func(t *testing.T) {
		for _, r := range runDoctorOn(t, hub.URL, rig.Run(t, "hostname")) {
			expectResult(t, r, doctor.Passed)
		}
	})
}
