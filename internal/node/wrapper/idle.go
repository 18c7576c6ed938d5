package wrapper

import (
	"errors"

	"github.com/sandhub/sandhub/internal/node/orders"
)

func setCommand(config object, o orders.Orders, owner process) error {
	if !o.Idles() {
		return set(config, o.Command, "process", "args")
	}
	return errors.Join(
		set(config, orders.HeedfulIdleCommand, "process", "args"),
		set(config, orders.IdleUser(owner.User.UID), "process", "user", "uid"),
		set(config, "/", "process", "cwd"),
	)
}
