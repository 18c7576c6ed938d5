package agent

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"testing"

	"github.com/sandhub/sandhub/internal/inner"
)

func TestTheKernelsTableOfSocketsIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 500 {
		var raw []byte
		words := ""
		for range 1 + 3*random.IntN(2) {
			word := random.Uint32()
			raw, words = binary.NativeEndian.AppendUint32(raw, word), words+fmt.Sprintf("%08X", word)
		}
		address, _ := netip.AddrFromSlice(raw)
		want := netip.AddrPortFrom(address, uint16(random.Uint32()))
		const row = "   0: %s:%04X 00000000:0000 %s 00000000:00000000 00:00000000 00000000  1000        0 %d 1 0 100 0 0 10 0\n"
		got := parseSocketTable("  sl  local_address rem_address   st\n" + fmt.Sprintf(row, words, want.Port(), "0A", 7) + fmt.Sprintf(row, words, 1, "01", 8) + "cut")
		if len(got) != 1 || got["socket:[7]"] != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestOnASharedNetworkAnotherProgramsPortIsNotTheSandboxs(t *testing.T) {
	client, _ := serveAgent(t)
	other, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer other.Close()
	port := other.Addr().(*net.TCPAddr).Port
	listed, err := client.Ports(t.Context())
	must(t, err)
	if _, err := client.Relay(t.Context(), port); inner.KindOf(err) != inner.Missing || len(listed) > 0 {
		t.Errorf("got %v, %v", listed, err)
	}
	unmarked := new(Agent).dial(uint16(port))
	if unmarked == nil {
		t.Fatal("without a mark it is not reached either")
	}
	_ = unmarked.Close()
}
