package firewall

import (
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// A clause is a rule, or a part of one.
type clause []expr.Any

func rule(parts ...clause) clause { return slices.Concat(parts...) }

// A field loads a value of a packet into registers, from the given one on.
type field struct {
	size uint32
	load func(register uint32) expr.Any
}

func meta(key expr.MetaKey, size uint32) field {
	return field{size, func(r uint32) expr.Any { return &expr.Meta{Key: key, Register: r} }}
}

func payload(base expr.PayloadBase, offset, size uint32) field {
	return field{size, func(r uint32) expr.Any { return &expr.Payload{Base: base, Offset: offset, Len: size, DestRegister: r} }}
}

func tracked(key expr.CtKey, size uint32) field {
	return field{size, func(r uint32) expr.Any { return &expr.Ct{Key: key, Register: r} }}
}

var (
	inPort, outPort  = meta(expr.MetaKeyIIF, 4), meta(expr.MetaKeyOIF, 4)
	inName, outName  = meta(expr.MetaKeyIIFNAME, unix.IFNAMSIZ), meta(expr.MetaKeyOIFNAME, unix.IFNAMSIZ)
	family, protocol = meta(expr.MetaKeyNFPROTO, 1), meta(expr.MetaKeyL4PROTO, 1)

	toMAC, fromMAC = payload(expr.PayloadBaseLLHeader, 0, 6), payload(expr.PayloadBaseLLHeader, 6, 6)
	etherType      = payload(expr.PayloadBaseLLHeader, 12, 2)
	arpMAC, arpIP  = payload(expr.PayloadBaseNetworkHeader, 8, 6), payload(expr.PayloadBaseNetworkHeader, 14, 4)
	fromIP, toIP   = payload(expr.PayloadBaseNetworkHeader, 12, 4), payload(expr.PayloadBaseNetworkHeader, 16, 4)
	toPort         = payload(expr.PayloadBaseTransportHeader, 2, 2)
)

var (
	ipFrame, arpFrame = etherType.is(bigEndian(unix.ETH_P_IP)...), etherType.is(bigEndian(unix.ETH_P_ARP)...)
	ipv4, notIPv4     = family.is(unix.NFPROTO_IPV4), family.isNot(unix.NFPROTO_IPV4)
	tcp, udp          = protocol.is(unix.IPPROTO_TCP), protocol.is(unix.IPPROTO_UDP)

	opening    = tracked(expr.CtKeySTATE, 4).has(expr.CtStateBitNEW)
	redirected = tracked(expr.CtKeySTATUS, 4).has(1 << 5) // IPS_DST_NAT
	reply      = rule(
		tracked(expr.CtKeySTATE, 4).has(expr.CtStateBitESTABLISHED|expr.CtStateBitRELATED),
		tracked(expr.CtKeyDIRECTION, 1).is(1), // IP_CT_DIR_REPLY
	)

	accept, drop = clause{&expr.Verdict{Kind: expr.VerdictAccept}}, clause{&expr.Verdict{Kind: expr.VerdictDrop}}
)

const register = unix.NFT_REG32_00

func goTo(chain string) clause { return clause{&expr.Verdict{Kind: expr.VerdictGoto, Chain: chain}} }

func bigEndian(n uint16) []byte { return binaryutil.BigEndian.PutUint16(n) }

func (f field) compare(op expr.CmpOp, value []byte) clause {
	return clause{f.load(register), &expr.Cmp{Op: op, Register: register, Data: value}}
}

func (f field) is(value ...byte) clause    { return f.compare(expr.CmpOpEq, value) }
func (f field) isNot(value ...byte) clause { return f.compare(expr.CmpOpNeq, value) }

func (f field) masked(mask []byte, op expr.CmpOp, value []byte) clause {
	return clause{
		f.load(register),
		&expr.Bitwise{SourceRegister: register, DestRegister: register, Len: f.size, Mask: mask, Xor: make([]byte, f.size)},
		&expr.Cmp{Op: op, Register: register, Data: value},
	}
}

func (f field) has(anyOf uint32) clause {
	return f.masked(binaryutil.NativeEndian.PutUint32(anyOf), expr.CmpOpNeq, make([]byte, 4))
}

func (f field) within(network netip.Prefix) clause {
	return f.masked(net.CIDRMask(network.Bits(), 32), expr.CmpOpEq, network.Masked().Addr().AsSlice())
}

// in looks up the fields, joined, in a set.
func in(set string, fields ...field) clause {
	var c clause
	next := uint32(register)
	for _, f := range fields {
		c = append(c, f.load(next))
		next += (f.size + 3) / 4
	}
	return append(c, &expr.Lookup{SourceRegister: register, SetName: set})
}

func (f field) notIn(set string) clause {
	return clause{f.load(register), &expr.Lookup{SourceRegister: register, SetName: set, Invert: true}}
}

// dispatch follows the verdict that a map has for the field.
func (f field) dispatch(verdicts string) clause {
	return clause{f.load(register), &expr.Lookup{SourceRegister: register, SetName: verdicts, IsDestRegSet: true}}
}

func fasterThan(perSecond uint64, burst uint32) clause {
	return clause{&expr.Limit{Type: expr.LimitTypePkts, Over: true, Rate: perSecond, Unit: expr.LimitTimeSecond, Burst: burst}}
}
