//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/node/cgroups"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// A composeProject is a copy of examples/compose, on the testbed's Docker.
type composeProject struct {
	t   *testing.T
	dir string
}

func newComposeProject(t *testing.T, env string) composeProject {
	testbed := rig.Testbed(t)
	p := composeProject{t, t.TempDir()}
	// Not the whole folder, which may have a developer's own .env.
	rig.Run(t, "sh", "-c", `cp -R "$0"/compose*.yaml "$0"/config "$1" && chmod -R a+rX "$1"`, rig.Path("examples/compose"), p.dir)
	// The testbed also has the wrapper, which the agent would prefer, and which a newcomer lacks.
	rig.Run(t, "sed", "-i", `/^runner "docker"/a stock_runtimes = true`, p.dir+"/config/sandhub.hcl")
	p.add(".env", env, "SANDHUB_DOCKER_SOCKET="+testbed+"/docker.sock", "SANDHUB_DOCKER_DATA_ROOT="+testbed+"/docker", "SANDHUB_DOCKER_EXEC_ROOT="+testbed+"/exec")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.try("logs"))
		}
		_, _ = p.try("down", "--volumes", "--timeout", "0")
		if left := p.sandboxContainers(); len(left) > 0 {
			rig.Run(t, "docker", append([]string{"rm", "--force"}, left...)...)
		}
	})
	return p
}

// add appends lines to one of the project's files.
func (p composeProject) add(name string, lines ...string) {
	p.t.Helper()
	file, err := os.OpenFile(filepath.Join(p.dir, name), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(file, strings.Join(lines, "\n"))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p composeProject) try(args ...string) (string, error) {
	cmd := exec.Command(os.Getenv("TESTBED_TOOLS")+"/compose/bin/docker-compose", args...)
	// A variable of the shell would win over .env.
	cmd.Dir, cmd.Env = p.dir, []string{"DOCKER_HOST=" + os.Getenv("DOCKER_HOST"), "HOME=" + p.dir, "OTEL_SDK_DISABLED=true"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (p composeProject) run(args ...string) string {
	p.t.Helper()
	out, err := p.try(args...)
	if err != nil {
		p.t.Fatalf("docker compose %q: %v\n%s", args, err, out)
	}
	return out
}

// up returns once the hub reaches its agent.
func (p composeProject) up() {
	p.t.Helper()
	p.run("up", "--detach")
	p.awaitNode()
}

func (p composeProject) awaitNode() {
	p.t.Helper()
	rig.Eventually(p.t, func() error {
		if out, err := p.try("exec", "hub", "sandhub", "nodes"); err != nil || !strings.Contains(out, "ready") {
			return fmt.Errorf("the node is not ready (%w): %s", err, out)
		}
		return nil
	})
}

func (p composeProject) sandboxContainers() []string {
	return strings.Fields(rig.Run(p.t, "docker", "ps", "--all", "--quiet", "--filter", "label=sandhub.job"))
}

// shareMount lets containers see later mounts in a folder, as they can under systemd.
// It moves the earlier ones, since the testbed could not remove those that a new mount hides.
func shareMount(t *testing.T, dir string) {
	rig.Run(t, "sh", "-ec", `
		findmnt -no PROPAGATION -T "$0" | grep -q shared && exit
		mount --rbind "$0" "$1"
		findmnt -rno TARGET | grep "^$0/" | sort -r | xargs -r umount -l
		mount --move "$1" "$0"
		mount --make-shared "$0"`, dir, t.TempDir())
}

func TestDockerCompose(t *testing.T) {
	shareMount(t, rig.Testbed(t)+"/exec")
	cert, key := rig.SelfSigned(t)
	rig.Run(t, "make", "-C", rig.Path("."), "image", "IMAGE_SQL=1", "CA_BUNDLE="+cert)
	t.Cleanup(func() { rig.Run(t, "docker", "rmi", "localhost/sandhub") })

	t.Run("on a laptop", composeOnALaptop)
	t.Run("on a server, from ORDeC Hub's settings", func(t *testing.T) { composeOnAServer(t, cert, key) })
}

func composeOnALaptop(t *testing.T) {
	port := rig.Port(rig.FreeAddress(t))
	p := newComposeProject(t, "SANDHUB_IMAGE="+rig.Image+"\nSANDHUB_ADMINS=ada\nSANDHUB_PORT="+port)
	out, _ := p.try("up", "--detach")
	expectText(t, out, "Set it in .env")
	p.add(".env", rig.Secrets...)
	rig.Run(t, "mkdir", "-m", "755", p.dir+"/config/warehouse")
	p.add("config/warehouse/visits.csv", "city", "Oslo", "Rome")
	p.add("config/sandhub.hcl", `warehouse = "/etc/sandhub/warehouse"`)
	p.up()
	hub := &api.Client{Endpoint: "http://localhost:" + port, Token: hubtest.Token}

	participant := rig.Chromium(t)
	participant.Join(hub.Endpoint, hubtest.Key)
	participant.Shell("echo $((6 * 7))-kept >note; cat note", "42-kept")
	participant.Screenshot("compose-terminal")
	terminal, first := participant.Eval("location.href"), onlySandbox(t, hub)

	const access = `{{.Config.User}} {{.HostConfig.CapDrop}} {{.HostConfig.CapAdd}} {{.HostConfig.PortBindings}} {{range .Mounts}}{{.Type}}:{{.Destination}}:{{.RW}} {{end}}`
	granted := rig.Run(t, "docker", "inspect", "--format", access, "sandhub-hub-1")
	expectText(t, granted, "65532:65532 [ALL] [] ", "[{127.0.0.1 "+port+"}]", "bind:/etc/sandhub:false")
	if strings.Count(granted, "bind:") != 1 {
		t.Errorf("the hub has more of the host than its config: %s", granted)
	}
	expectText(t, rows(t, hub, "SELECT count(*) FROM visits"), "[[2]]")

	// The doctor objects to runc, and to nothing else.
	report, _ := p.try("exec", "hub", "sandhub", "doctor")
	expectText(t, report, "1 of 6 checks failed")
	if strings.Count(report, "PASS") != 5 || !strings.Contains(strings.Join(strings.Fields(report), " "), "FAIL kernel") {
		t.Errorf("the doctor says:\n%s", report)
	}
	logs := p.run("logs") + rig.Run(t, "docker", "inspect", "sandhub-agent-1")
	expectText(t, logs, "sandboxes under runc share the host's kernel")
	for _, secret := range []string{hubtest.Key, hubtest.AdminKey, hubtest.Token} {
		if strings.Contains(logs, secret) {
			t.Errorf("%s is in the logs, or the agent has it", secret)
		}
	}

	expectKept := func() {
		t.Helper()
		participant.Open(terminal)
		participant.Shell("cat note", "42-kept")
		if now := onlySandbox(t, hub); now.ID != first.ID || now.Drift == nil || !strings.Contains(*now.Drift, "768Mi") {
			t.Errorf("got %+v, want %s with drift", now, first.ID)
		}
	}
	p.add(".env", "SANDHUB_MEMORY=768Mi")
	p.up()
	expectKept()
	instructor := rig.Chromium(t)
	loginAsAdmin(instructor, hub.Endpoint)
	instructor.Await("1\ndrifted")
	instructor.Await("share the host's kernel")
	instructor.Screenshot("compose-admin")

	p.run("restart")
	p.awaitNode()
	expectKept()
	p.run("down")
	p.up()
	expectKept()

	// The firewall goes only after the last sandbox.
	p.run("down")
	undo := []string{"run", "--rm", "agent", "sandhub-node", "node", "undo"}
	if _, err := p.try(undo...); err == nil || firewall.Check() != nil {
		t.Errorf("an undo beside a sandbox gave %v, and left %v", err, firewall.Check())
	}
	rig.Run(t, "docker", append([]string{"rm", "--force"}, p.sandboxContainers()...)...)
	if p.run(undo...); firewall.Check() == nil {
		t.Error("the firewall is left")
	}
}

// onlySandbox waits until the workshop has one that runs.
func onlySandbox(t *testing.T, hub *api.Client) (only api.Sandbox) {
	t.Helper()
	rig.Eventually(t, func() error {
		all, err := hub.Sandboxes(t.Context())
		var live []api.Sandbox
		for _, s := range all {
			if s.Workshop == "lab" && s.State == api.StateRunning {
				live, only = append(live, s), s
			}
		}
		if len(live) != 1 {
			return fmt.Errorf("the sandboxes are %+v (%w)", all, err)
		}
		return nil
	})
	return only
}

func composeOnAServer(t *testing.T, cert, key string) {
	const startPath = `/?a=${env("PATH")}'$HOME`
	ordec := rig.WriteFile(t, ".env", "ORDEC_HUB_DOMAIN=lab.test\nORDEC_HUB_MEM_LIMIT=256m\nORDEC_HUB_CPU_LIMIT=1\nORDEC_HUB_IMAGE="+rig.Image+
		"\nORDEC_HUB_DEFAULT_URL=\""+strings.NewReplacer("$", `\$`, `"`, `\"`).Replace(startPath)+`"`)
	p := newComposeProject(t, rig.Run(t, rig.Path("bin/sandhub"), "convert", "--to", "compose", ordec))
	p.add(".env", rig.Secrets...)
	// An empty folder stands for the machine's D-Bus, which is not the testbed's.
	p.add("testbed.yaml", fmt.Sprintf(`services: {agent: {volumes: ["%s:/var/run/dbus:ro"]}}`, t.TempDir()))
	p.add(".env", "COMPOSE_FILE=${COMPOSE_FILE}:testbed.yaml")
	rig.Run(t, "install", "-g", "65532", "-m", "640", cert, key, p.dir+"/config")
	p.add("config/sandhub.hcl", "tls {", `cert_file = "/etc/sandhub/cert.pem"`, `key_file = "/etc/sandhub/key.pem"`, "}",
		fmt.Sprintf("profile \"web\" {\nimage = %q\n%s\n}", rig.Image, rig.WebApp),
		`workshop "web" {`, `profiles = ["web"]`, `key = "web-key"`, "}")
	p.up()

	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: rig.Trusting(t, cert)},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:443")
		},
	}
	login := func(key string) *hubtest.Browser {
		b := hubtest.NewBrowser(t, "https://lab.test")
		b.Client.Transport = transport
		b.Login(key)
		return b
	}
	hub := &api.Client{Endpoint: "https://lab.test", Token: hubtest.Token, HTTPClient: &http.Client{Transport: transport}}
	if lab, err := hub.Profile(t.Context(), "lab"); err != nil || *lab.App.StartPath != startPath {
		t.Errorf("the profile is %+v, %v", lab, err)
	}

	// The testbed has no Kata, and nothing weaker takes its place.
	login(hubtest.Key)
	rig.Eventually(t, func() error {
		all, err := hub.Sandboxes(t.Context())
		if len(all) != 1 || all[0].State != api.StateEnded {
			return fmt.Errorf("the sandboxes are %+v (%w)", all, err)
		}
		expectText(t, all[0].Reason.Detail, `no runtime for runtime_class "kata": register`)
		return nil
	})
	if left := p.sandboxContainers(); len(left) > 0 {
		t.Errorf("the containers %s are left", left)
	}

	p.add(".env", "SANDHUB_RUNTIME=runc")
	p.up()
	login("web-key").Await().Expect(t, 200, "hello")

	// To cap a VM, the agent must find a container's cgroup by its process, and write there.
	pidOf := func(container string) string {
		return rig.Run(t, "docker", "inspect", "--format", "{{.State.Pid}}", container)
	}
	container := p.sandboxContainers()[0]
	pid, _ := strconv.Atoi(pidOf(container))
	group, err := cgroups.Find("/proc/"+pidOf("sandhub-agent-1")+"/root", pid, "cpu", container)
	if err := errors.Join(err, unix.Access(group.Dir, unix.W_OK)); err != nil {
		t.Errorf("the agent cannot cap a sandbox: %v", err)
	}
}
