package wrapper

import (
	"errors"
	"slices"

	"github.com/sandhub/sandhub/internal/node/orders"
)

// heedfulIdle is orders.IdleCommand, but for the trap: a first process gets no signal that it has none for.
var heedfulIdle = []string{"sh", "-c", `trap 'exit 143' TERM; while :; do sh -c 'kill -STOP $$' & wait $!; done`}

// setCommand lets SIGTERM end an idle sandbox, as Docker and systemd expect. The command
// then runs as another user, or a participant's `pkill sh` would cost them their files.
func setCommand(config object, command []string, owner process) error {
	if !slices.Equal(command, orders.IdleCommand) {
		return set(config, command, "process", "args")
	}
	other := uint32(65534) // nobody
	if owner.User.UID == other {
		other--
	}
	return errors.Join(set(config, heedfulIdle, "process", "args"), set(config, other, "process", "user", "uid"), set(config, "/", "process", "cwd"))
}
