package host

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

// ownBinary is what runs, even if the file has been replaced.
const ownBinary = "/proc/self/exe"

// besideSelf returns where a program would be if it had come with this one.
func besideSelf(installed string) string {
	self, _ := os.Executable()
	return filepath.Join(filepath.Dir(self), filepath.Base(installed))
}

// checkNotPlanted refuses a program that nobody named, and that another user could have put
// beside sandhub, as in /tmp. Set-up would run it as root.
func checkNotPlanted(sandhub, beside string) error {
	own, err := os.Stat(sandhub)
	if err != nil {
		return err
	}
	ownerOf := func(file fs.FileInfo) uint32 { return file.Sys().(*syscall.Stat_t).Uid }
	for _, stat := range []func(string) (fs.FileInfo, error){os.Lstat, os.Stat} {
		found, absent := stat(beside)
		if absent == nil && (ownerOf(found) != 0 && ownerOf(found) != ownerOf(own) || found.Mode().IsRegular() && found.Mode()&0o002 != 0) {
			return fmt.Errorf("%s belongs to another user than sandhub does, or anybody may write it. Remove it, or move sandhub to a folder of its own", beside)
		}
	}
	return nil
}

// chooseNodeBinary returns the program to install as sandhub-node. Where none is
// given and no fitting one lies beside it, that is sandhub, which has all its commands.
func chooseNodeBinary(ctx context.Context, sandhub, given, beside string) (path, warning string, err error) {
	_, want := versionOf(ctx, sandhub)
	if given != "" {
		if path, err = filepath.Abs(given); err != nil {
			return "", "", err
		}
		if _, got := versionOf(ctx, path); got == "" {
			return "", "", fmt.Errorf("The sandhub-node that was given does not run here. Take the one for this machine that came with sandhub %s.", want)
		} else if got != want {
			return "", "", fmt.Errorf("sandhub-node is version %s, and sandhub %s. Give both from one release.", got, want)
		}
		return path, "", nil
	}
	if err := checkNotPlanted(sandhub, beside); err != nil {
		return "", "", err
	}
	switch name, got := versionOf(ctx, beside); {
	case !exists(beside) || name == "sandhub": // the copy that an earlier set-up made
		return sandhub, "", nil
	case got != want || moduleVersion(beside) != moduleVersion(sandhub):
		return sandhub, beside + " is not of this sandhub's build, so sandhub takes its place, and sandboxes start a little slower. Put both from one release side by side.", nil
	}
	return beside, "", nil
}

// versionOf returns nothing for a program that does not run.
func versionOf(ctx context.Context, program string) (name, version string) {
	if out, err := run(ctx, program, "--version"); err == nil {
		name, version, _ = strings.Cut(out, " version ")
	}
	return name, version
}

// moduleVersion tells apart the commits between two releases, which all print the same version.
func moduleVersion(program string) string {
	build, err := buildinfo.ReadFile(program)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(build.Main.Version, "+dirty")
}

// ownSteps leave sandhub a wrapper too, since the containers that an earlier release started still call it.
func (m *machine) ownSteps() []step {
	node := "sandhub-node"
	if m.nodeBinary == ownBinary {
		node = "a copy of this sandhub"
	}
	return []step{
		copyStep("install this sandhub as "+hostspec.Binary, ownBinary, hostspec.Binary),
		copyStep("install "+node+" as "+hostspec.NodeBinary, m.nodeBinary, hostspec.NodeBinary),
	}
}
