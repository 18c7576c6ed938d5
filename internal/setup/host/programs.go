package host

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What set-up installs where a machine has nothing suitable.
const (
	nomadVersion  = "1.11.3"
	kataVersion   = "4.1.0"
	gvisorRelease = "20250407.0"
	dockerVersion = "29.4.3"
)

const ownNomad = "/usr/local/bin/nomad"

// installStep remembers that a program is set-up's own, to be removed with it.
func (m *machine) installStep(program, version string, present func(context.Context) bool, install func(context.Context) error) step {
	return step{
		name: "install " + program + " " + version,
		done: present,
		apply: func(ctx context.Context) error {
			if !slices.Contains(m.record.Installed, program) {
				m.record.Installed = append(m.record.Installed, program)
			}
			if err := m.save(); err != nil {
				return err
			}
			return install(ctx)
		},
	}
}

func (m *machine) programSteps() []step {
	steps := []step{
		userStep(),
		m.installStep("Docker", dockerVersion, func(ctx context.Context) bool { return find("dockerd") != "" && !halfInstalled(ctx, "docker-ce") }, m.installDocker),
	}
	if m.onDocker() {
		return steps
	}
	return append(steps, m.installStep("Nomad", nomadVersion, func(ctx context.Context) bool { return atLeast(ctx, 1, 9, find("nomad"), "version") }, m.installNomad))
}

// isTheirs reports a program that set-up must not install over, since a removal would then delete it.
func (m *machine) isTheirs(program, path string) bool {
	return exists(path) && !slices.Contains(m.record.Installed, program)
}

func (m *machine) checkNomad(ctx context.Context) error {
	if !m.onDocker() && m.isTheirs("Nomad", ownNomad) && !atLeast(ctx, 1, 9, find("nomad"), "version") {
		return fmt.Errorf("%s is older than 1.9. Upgrade it, or move it away for set-up to install its own.", ownNomad)
	}
	return nil
}

var versionNumber = regexp.MustCompile(`(\d+)\.(\d+)`)

func atLeast(ctx context.Context, major, minor int, program string, args ...string) bool {
	out, _ := run(ctx, program, args...)
	found := versionNumber.FindStringSubmatch(out)
	if found == nil {
		return false
	}
	gotMajor, _ := strconv.Atoi(found[1])
	gotMinor, _ := strconv.Atoi(found[2])
	return gotMajor > major || (gotMajor == major && gotMinor >= minor)
}

func (m *machine) installNomad(ctx context.Context) error {
	base := fmt.Sprintf("https://releases.hashicorp.com/nomad/%s/nomad_%[1]s_", nomadVersion)
	return m.download(ctx, base+"linux_"+runtime.GOARCH+".zip", base+"SHA256SUMS", func(path string) error {
		archive, err := zip.OpenReader(path)
		if err != nil {
			return err
		}
		defer archive.Close()
		program, err := archive.Open("nomad")
		if err != nil {
			return err
		}
		defer program.Close()
		return file{path: ownNomad, mode: 0o755}.writeFrom(program)
	})
}

func aptGet(args ...string) []string {
	return append([]string{"apt-get", "--yes", "--quiet", "--option", "DPkg::Lock::Timeout=600"}, args...)
}

func needProgram(ctx context.Context, program, debianPackage string) error {
	if find(program) != "" {
		return nil
	}
	return aptInstall(ctx, debianPackage)
}

// aptInstall waits out the updates that a new machine makes by itself. Of the
// three commands, only the last waits for a lock.
func aptInstall(ctx context.Context, packages ...string) error {
	_, _ = run(ctx, "dpkg", "--configure", "--pending") // after an interruption, apt insists on it
	var failure error
	locked := await(ctx, 10*time.Minute, func() error {
		if failure = runAll(ctx, aptGet("update")); failure != nil && strings.Contains(failure.Error(), "Could not get lock") {
			return failure
		}
		return nil
	})
	if err := cmp.Or(locked, failure); err != nil {
		return err
	}
	return runAll(ctx, aptGet(append([]string{"install", "--no-install-recommends"}, packages...)...))
}

func halfInstalled(ctx context.Context, debianPackage string) bool {
	status, _ := run(ctx, "dpkg-query", "--show", "--showformat", "${db:Status-Status}", debianPackage)
	return status == "unpacked" || strings.HasPrefix(status, "half-")
}

const (
	dockerKey     = "/etc/apt/keyrings/sandhub-docker.asc"
	dockerSources = "/etc/apt/sources.list.d/sandhub-docker.list"
)

var dockerPackages = []string{"docker-ce", "docker-ce-cli", "containerd.io"}

// installDocker leaves the checksums to apt, which has them from Docker's signed list.
func (m *machine) installDocker(ctx context.Context) error {
	release, err := run(ctx, "sh", "-c", `. /etc/os-release && echo "$ID $VERSION_CODENAME"`)
	distribution, codename, _ := strings.Cut(release, " ")
	repository := "https://download.docker.com/linux/" + distribution
	var key strings.Builder
	if err == nil {
		err = m.fetch(ctx, repository+"/gpg", &key, 1<<20)
	}
	for _, f := range []file{
		{path: dockerKey, content: []byte(key.String()), mode: 0o644},
		{path: dockerSources, content: fmt.Appendf(nil, "deb [signed-by=%s] %s %s stable\n", dockerKey, m.source(repository), codename), mode: 0o644},
	} {
		if err == nil {
			err = f.write()
		}
	}
	if err != nil {
		return err
	}
	pin := "=5:" + dockerVersion + "-*"
	// Docker only recommends apparmor, but needs its parser on Debian's and Ubuntu's kernels.
	return aptInstall(ctx, "docker-ce"+pin, "docker-ce-cli"+pin, "containerd.io", "apparmor")
}
