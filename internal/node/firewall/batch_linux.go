package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/userdata"
	"golang.org/x/sys/unix"

	"github.com/sandhub/sandhub/internal/definition/egress"
)

// A batch is a transaction that is being put together.
type batch struct {
	conn   *nftables.Conn
	subnet netip.Prefix
	err    error
}

func (b *batch) note(err error) { b.err = errors.Join(b.err, err) }

// replaceTables leaves no sandbox bound.
func (b *batch) replaceTables(closed []netip.Prefix) {
	for _, table := range []*nftables.Table{frames, packets} {
		b.conn.AddTable(table) // so that there is one to delete
		b.conn.DelTable(table)
		b.conn.AddTable(table)
	}
	linkType := nftables.MustConcatSetType(nftables.TypeIFIndex, nftables.TypeEtherAddr, nftables.TypeIPAddr)
	for _, set := range []*nftables.Set{
		{Table: frames, Name: links, KeyType: linkType},
		{Table: frames, Name: ports, KeyType: nftables.TypeIFIndex, KeyByteOrder: binaryutil.NativeEndian},
		{Table: frames, Name: macs, KeyType: nftables.TypeEtherAddr, KeyByteOrder: binaryutil.BigEndian},
		{Table: packets, Name: sandboxes, KeyType: nftables.TypeIPAddr, IsMap: true, DataType: nftables.TypeVerdict},
	} {
		b.note(b.conn.AddSet(set, nil))
	}
	b.note(b.conn.AddSet(
		&nftables.Set{Table: packets, Name: bridges, KeyType: nftables.TypeIFName, KeyByteOrder: binaryutil.NativeEndian},
		[]nftables.SetElement{{Key: interfaceName(Bridge)}, {Key: interfaceName(RoutedBridge)}}))
	for _, c := range fixedChains(b.subnet, closed) {
		b.addChain(c)
	}
}

func fixedChains(subnet netip.Prefix, closed []netip.Prefix) []chain {
	return slices.Concat(frameChains(subnet), packetChains(subnet, closed))
}

func interfaceName(name string) []byte {
	return append([]byte(name), make([]byte, unix.IFNAMSIZ-len(name))...)
}

// ruleComment numbers a rule in its chain, so that Check can tell if one is missing.
const ruleComment = "sandhub %d/%d"

func (b *batch) addChain(c chain) {
	b.conn.AddChain(c.Chain)
	for i, r := range c.rules {
		comment := userdata.AppendString(nil, userdata.TypeComment, fmt.Sprintf(ruleComment, i+1, len(c.rules)))
		b.conn.AddRule(&nftables.Rule{Table: c.Table, Chain: c.Chain, Exprs: r, UserData: comment})
	}
}

func (b *batch) bind(link Link, policy egress.Policy) {
	b.addChain(sandboxChain(b.subnet, link, policy))
	for set, element := range link.elements() {
		if set.Name == sandboxes {
			element.VerdictData = &expr.Verdict{Kind: expr.VerdictGoto, Chain: chainName(link)}
		}
		b.note(b.conn.SetAddElements(set, []nftables.SetElement{element}))
	}
}

func (b *batch) unbind(link Link) {
	for set, element := range link.elements() {
		b.note(b.conn.SetDeleteElements(set, []nftables.SetElement{element}))
	}
	b.conn.DelChain(plain(chainName(link)).Chain)
}

func (l Link) key() []byte {
	return slices.Concat(binaryutil.NativeEndian.PutUint32(uint32(l.Port)), l.MAC[:], []byte{0, 0}, l.Address.AsSlice())
}

func (l Link) elements() map[*nftables.Set]nftables.SetElement {
	return map[*nftables.Set]nftables.SetElement{
		{Table: frames, Name: links}:      {Key: l.key()},
		{Table: frames, Name: ports}:      {Key: l.key()[:4]},
		{Table: frames, Name: macs}:       {Key: l.MAC[:]},
		{Table: packets, Name: sandboxes}: {Key: l.Address.AsSlice()},
	}
}
