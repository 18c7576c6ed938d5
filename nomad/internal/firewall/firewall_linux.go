package firewall

import (
	"errors"
	"fmt"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const tableName = "sandhub"

// Load puts the rules in force. It replaces earlier ones in one transaction, so
// running sandboxes are never open.
func Load() error {
	conn, err := nftables.New()
	if err != nil {
		return fmt.Errorf("opening nftables: %w", err)
	}
	table := &nftables.Table{Family: nftables.TableFamilyINet, Name: tableName}
	conn.AddTable(table) // so that there is one to delete
	conn.DelTable(table)
	conn.AddTable(table)

	addChain := func(name string, hook *nftables.ChainHook, rules ...[]expr.Any) {
		chain := conn.AddChain(&nftables.Chain{
			Table: table, Name: name, Type: nftables.ChainTypeFilter, Hooknum: hook,
			// Ahead of Docker's rules, which drop in silence.
			Priority: nftables.ChainPriorityRef(*nftables.ChainPriorityFilter - 10),
		})
		for _, rule := range rules {
			conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: rule})
		}
	}
	reject := &expr.Reject{Type: unix.NFT_REJECT_ICMPX_UNREACH, Code: unix.NFT_REJECT_ICMPX_ADMIN_PROHIBITED}
	addChain("input", nftables.ChainHookInput,
		onBridge(expr.MetaKeyIIFNAME, acceptReplies()...),
		onBridge(expr.MetaKeyIIFNAME, reject))
	addChain("forward", nftables.ChainHookForward,
		onBridge(expr.MetaKeyIIFNAME, reject),
		onBridge(expr.MetaKeyOIFNAME, reject))

	if err := conn.Flush(); err != nil {
		return fmt.Errorf("loading the firewall, which needs root and a kernel with nftables: %w", err)
	}
	return nil
}

// Check asks the kernel whether the rules are loaded in this network namespace.
func Check() error {
	conn, err := nftables.New()
	if err == nil {
		_, err = conn.ListTableOfFamily(tableName, nftables.TableFamilyINet)
	}
	if errors.Is(err, unix.ENOENT) {
		return errors.New("sandhub's firewall is not loaded on this node: start `sandhub node`")
	}
	if err != nil {
		return fmt.Errorf("looking for sandhub's firewall: %w", err)
	}
	return nil
}

func onBridge(direction expr.MetaKey, then ...expr.Any) []expr.Any {
	name := make([]byte, unix.IFNAMSIZ)
	copy(name, Bridge)
	return append([]expr.Any{
		&expr.Meta{Key: direction, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: name},
	}, then...)
}

// acceptReplies lets through what answers a connection that the host opened.
func acceptReplies() []expr.Any {
	const reply = 1 // IP_CT_DIR_REPLY
	zero := make([]byte, 4)
	states := binaryutil.NativeEndian.PutUint32(expr.CtStateBitESTABLISHED | expr.CtStateBitRELATED)
	return []expr.Any{
		&expr.Ct{Key: expr.CtKeySTATE, Register: 1},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: states, Xor: zero},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: zero},
		&expr.Ct{Key: expr.CtKeyDIRECTION, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{reply}},
		&expr.Verdict{Kind: expr.VerdictAccept},
	}
}
