package wrapper

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/sandhub/sandhub/internal/node/cgroups"
)

// ThrottleCommand is the subcommand of `sandhub wrapper` that calls Throttle.
const ThrottleCommand = "throttle"

const hookTimeout = 60 // seconds

type hook struct {
	Path    string   `json:"path"`
	Args    []string `json:"args"`
	Timeout int      `json:"timeout"`
}

type mountPoint struct {
	Source      string `json:"source"`
	Destination string `json:"destination"`
}

// addThrottleHook has the runtime call Throttle once it has made the cgroup, before the command.
// The specification's blockIO will not do: Kata applies it in the guest, where there is no such
// disk, and gVisor gives it to systemd in a form that is not systemd's.
func addThrottleHook(config object, bytesPerSecond int64, k kernel, disksUnder func(file string) ([]string, error)) error {
	if bytesPerSecond == 0 {
		return nil
	}
	mounts, err := get[[]mountPoint](config, "mounts")
	if err != nil {
		return err
	}
	// Unlike the root, which may be an overlay, this is a plain file in Docker's data folder.
	at := slices.IndexFunc(mounts, func(m mountPoint) bool { return m.Destination == "/etc/hostname" })
	if at < 0 {
		return cgroups.Unenforceable(errors.New("Docker mounts no /etc/hostname, by which its data folder is found"))
	}
	disks, err := disksUnder(mounts[at].Source)
	if err != nil {
		return cgroups.Unenforceable(err)
	}
	self, err := os.Executable()
	if err != nil {
		return cgroups.Unenforceable(err)
	}
	stage := "prestart"
	if k == guestKernel {
		stage = "createContainer" // on the node too; a prestart hook would change how Kata attaches the network
	}
	hooks, err := get[[]json.RawMessage](config, "hooks", stage)
	if err != nil {
		return err
	}
	args := append([]string{"sandhub", "wrapper", ThrottleCommand, strconv.FormatInt(bytesPerSecond, 10)}, disks...)
	own, _ := json.Marshal(hook{Path: self, Args: args, Timeout: hookTimeout})
	return set(config, append(hooks, own), "hooks", stage)
}

// Throttle is a runtime's hook. It caps the container whose state it reads, on each of the disks.
func Throttle(state io.Reader, bytesPerSecond int64, disks []string) error {
	var container struct {
		ID  string `json:"id"`
		Pid int    `json:"pid"`
	}
	if err := json.NewDecoder(state).Decode(&container); err != nil {
		return cgroups.Unenforceable(fmt.Errorf("reading the container's state: %w", err))
	}
	throttle, err := cgroups.FindThrottle("/", container.Pid, container.ID, disks)
	if err == nil {
		err = throttle.Set(bytesPerSecond)
	}
	if err != nil {
		return cgroups.Unenforceable(err)
	}
	return nil
}
