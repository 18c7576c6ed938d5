package budget

import (
	"math/rand/v2"
	"net/netip"
	"testing"
)

func TestAnAccountAlwaysHasWhatIsAssuredAndAllIsGivenBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var b Budget
	accounts, leases := make([]Account, 6), make([]*Lease, 40)
	refusals := 0
	for range 20000 {
		i := random.IntN(len(leases))
		if leases[i] == nil {
			leases[i] = &Lease{budget: &b, account: &accounts[random.IntN(len(accounts))]}
		}
		lease, size := leases[i], random.Int64N(4<<20)
		if random.IntN(8) == 0 {
			lease.Close()
			leases[i] = nil
		} else if lease.Grow(size) != nil {
			if refusals++; lease.account.held+size <= assured {
				t.Fatalf("an account with %d was refused %d", lease.account.held, size)
			}
		}
		var beyond int64
		for _, a := range accounts {
			beyond += max(a.held-assured, 0)
		}
		if lease.account.held > most || beyond > surplus || beyond != b.drawn {
			t.Fatalf("the accounts hold %v, with %d drawn", accounts, b.drawn)
		}
	}
	for _, lease := range leases {
		if lease != nil {
			lease.Close()
			_ = lease.Grow(1)
		}
	}
	for _, a := range accounts {
		if a.held != 0 || refusals == 0 {
			t.Errorf("%d is left, after %d refusals", a.held, refusals)
		}
	}
}

func TestAFloodTurnsOutOnlyItsOwnLike(t *testing.T) {
	room, elsewhere := netip.MustParsePrefix("192.0.2.1/32"), netip.MustParsePrefix("192.0.2.2/32")
	for name, flood := range map[string]guest{
		"larger": {network: room, cost: 1 << 20}, "smaller": {network: room, cost: connCost}, "the same from elsewhere": {network: elsewhere, cost: 3 * connCost},
	} {
		evicted := 0
		lobby := NewLobby(func() { evicted++ })
		for range 80 {
			(&guest{lobby: lobby, network: room, evict: func() { t.Fatalf("a flood of %s turned out a login", name) }}).setCost(3 * connCost)
		}
		for range 5000 {
			(&guest{lobby: lobby, network: flood.network, evict: func() {}}).setCost(flood.cost)
		}
		if lobby.held > lobbySize || evicted == 0 {
			t.Errorf("with %s it holds %d, and has turned out %d", name, lobby.held, evicted)
		}
	}
}
