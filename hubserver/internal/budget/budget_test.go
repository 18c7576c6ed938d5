package budget

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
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
	for name, flood := range map[string]occupant{
		"larger": {network: room, cost: 1 << 20}, "smaller": {network: room, cost: connCost}, "the same from elsewhere": {network: elsewhere, cost: 3 * connCost},
	} {
		evicted := 0
		lobby := NewLobby(func() { evicted++ })
		for range 80 {
			(&occupant{lobby: lobby, network: room, evict: func() { t.Fatalf("a flood of %s turned out a login", name) }}).setCost(3 * connCost)
		}
		for range 5000 {
			(&occupant{lobby: lobby, network: flood.network, evict: func() {}}).setCost(flood.cost)
		}
		if lobby.held > lobbySize || evicted == 0 {
			t.Errorf("with %s it holds %d, and has turned out %d", name, lobby.held, evicted)
		}
	}
}

func TestAFloodOverHTTP2LeavesTheKnownRequestsOnItsConnection(t *testing.T) {
	const flood, held = 100, lobbySize/uploadWindow - 1
	lobby, arrived, cut := NewLobby(func() {}), make(chan bool), make(chan bool, flood)
	server := httptest.NewUnstartedServer(lobby.Receive(nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/known" {
			LeaveLobby(r)
		}
		arrived <- true
		if body, err := io.ReadAll(r.Body); err != nil {
			cut <- true
		} else {
			_, _ = w.Write(body)
		}
	})))
	server.Listener, server.Config.ConnContext, server.EnableHTTP2 = lobby.Listen(server.Listener), ConnContext, true
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()
	post := func(path string) (*io.PipeWriter, chan string) {
		body, sender := io.Pipe()
		t.Cleanup(func() { _ = sender.Close() })
		answer := make(chan string, 1)
		go func() {
			defer close(answer)
			if resp, err := server.Client().Post(server.URL+path, "", body); err == nil {
				text, _ := io.ReadAll(resp.Body)
				answer <- string(text)
			}
		}()
		<-arrived
		return sender, answer
	}
	sender, answer := post("/known")
	for range flood {
		post("/")
	}
	for range flood - held {
		<-cut
	}
	_, _ = io.WriteString(sender, "still here")
	if _ = sender.Close(); <-answer != "still here" {
		t.Error("the known request was cut off")
	}
}
