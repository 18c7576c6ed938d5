package firewall

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// detourPrefix leaves room in an interface's name for any port's number.
const detourPrefix = "shbw-"

func detourName(port int) string { return detourPrefix + strconv.Itoa(port) }

func isGone(port int) bool {
	_, err := netlink.LinkByIndex(port)
	return errors.As(err, new(netlink.LinkNotFoundError))
}

func removeDetour(port int) error {
	link, err := netlink.LinkByName(detourName(port))
	if err == nil && link.Type() == "ifb" {
		err = netlink.LinkDel(link)
	}
	if errors.As(err, new(netlink.LinkNotFoundError)) || errors.Is(err, unix.ENODEV) {
		return nil
	}
	return err
}

// sweepDetours removes those that have outlived their ports.
func sweepDetours() error {
	links, err := netlink.LinkList()
	for errors.Is(err, netlink.ErrDumpInterrupted) {
		links, err = netlink.LinkList()
	}
	for _, link := range links {
		number, ours := strings.CutPrefix(link.Attrs().Name, detourPrefix)
		if port, _ := strconv.Atoi(number); ours && port > 0 && isGone(port) {
			err = errors.Join(err, removeDetour(port))
		}
	}
	return err
}

// TidyDetours removes what Shape leaves of each port that goes. It returns when ctx ends, or with an error.
func TidyDetours(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := make(chan netlink.LinkUpdate)
	if err := netlink.LinkSubscribe(changes, ctx.Done()); err != nil {
		return fmt.Errorf("watching interfaces: %w", err)
	}
	failure := sweepDetours()
	if failure != nil {
		cancel()
	}
	for change := range changes { // to the end, or the sender would stay
		// A bridge tells of a port that leaves it in the same words, but in its own family.
		if failure == nil && change.Header.Type == unix.RTM_DELLINK && change.Family == unix.AF_UNSPEC {
			if failure = removeDetour(int(change.Index)); failure != nil {
				cancel()
			}
		}
	}
	if failure == nil {
		return errors.New("watching interfaces: the stream broke")
	}
	return failure
}
