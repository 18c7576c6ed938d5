package firewall

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/userdata"
	"golang.org/x/sys/unix"
)

// Check asks the kernel whether all the rules that sandboxes share are loaded in
// this network namespace. Rules that root has added are root's business.
func Check() error {
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return fmt.Errorf("opening nftables: %w", err)
	}
	defer conn.CloseLasting() //nolint:errcheck // it was only read from
	anySubnet := netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	for _, c := range fixedChains(anySubnet, nil) {
		rules, err := conn.GetRules(c.Table, c.Chain)
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("looking for sandhub's firewall: %w", err)
		}
		if !complete(rules) {
			return fmt.Errorf("sandhub's firewall is not loaded on this node (its chain %s lacks rules): start `sandhub node`", c.Name)
		}
	}
	return nil
}

func complete(rules []*nftables.Rule) bool {
	var found, number, total int
	for _, r := range rules {
		comment, _ := userdata.GetString(r.UserData, userdata.TypeComment)
		if _, err := fmt.Sscanf(comment, ruleComment, &number, &total); err == nil {
			found++
		}
	}
	return found > 0 && found == total
}
