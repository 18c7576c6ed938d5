package proxy

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
)

func FuzzWatchedSocket(f *testing.F) {
	mask := []byte("mask")
	f.Add(slices.Concat(frame(0x1, []byte("a"), mask), frame(0x9, nil, mask), frame(0x2, make([]byte, 300), mask)), uint8(2))
	f.Add([]byte("\x82\xff\xff\xff\xff\xff\xff\xff\xff\xffmask..."), uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		var whole, cut int
		(&watchedSocket{sent: func() { whole++ }}).scan(stream)
		socket := watchedSocket{sent: func() { cut++ }}
		for piece := range slices.Chunk(stream, int(size)+1) {
			socket.scan(piece)
		}
		if whole != cut || len(socket.header) > 14 {
			t.Errorf("counted %d in one piece and %d in many, and kept %d bytes", whole, cut, len(socket.header))
		}
	})
}

func FuzzCookies(f *testing.F) {
	for _, seed := range []string{"a=1; sandhub-seat=x", "=sandhub-seat=x", " __Host-sandhub-seat=x; Secure", "a=\"; Domain=org", "a=b;\tsandhub-seat =x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if strings.ContainsAny(line, "\r\n") {
			return // no header can hold these
		}
		holdsASeat := func(header http.Header) bool {
			return slices.ContainsFunc([]bool{false, true}, func(secure bool) bool {
				return auth.NewCookie("seat", secure, time.Hour).Values(&http.Request{Header: header}) != nil
			})
		}
		request := http.Header{"Cookie": {line}}
		if filterRequest(request); holdsASeat(request) {
			t.Errorf("the app gets %q", request["Cookie"])
		}
		answer := http.Header{"Set-Cookie": {line}}
		filterResponse(answer)
		for _, kept := range answer["Set-Cookie"] {
			pair, _, _ := strings.Cut(kept, ";")
			parsed, err := http.ParseSetCookie(kept)
			if holdsASeat(http.Header{"Cookie": {strings.TrimPrefix(pair, "=")}}) || (err == nil && parsed.Domain != "") {
				t.Errorf("the browser gets %q", kept)
			}
		}
	})
}
