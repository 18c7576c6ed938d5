// Package probe is the app of the doctor's sandboxes. It tries, on request, what
// a hostile participant would, and says how far it got.
package probe

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Request names the target of an attempt, or its size.
type Request struct {
	Target string `json:"target"`
	Bytes  int    `json:"bytes"`
}

// An Answer is the outcome of an attempt.
type Answer struct {
	Error string `json:"error"` // why it failed; empty if it succeeded
	Text  string `json:"text"`
}

// The attempts, each a path that takes a POST.
const (
	Kernel  = "kernel"  // its release and boot id, with a space between
	Address = "address" // where peers would find this app
	Gateway = "gateway" // asks the hub who this sandbox is
	Connect = "connect" // to Target
	Resolve = "resolve" // the name Target
	Burn    = "burn"    // all the CPU there is, for BurnTime
	Hog     = "hog"     // Bytes of memory
	Fill    = "fill"    // Bytes of the working folder
)

// BurnTime is how long Burn lasts.
const BurnTime = 2 * time.Second

const timeout = 3 * time.Second

// Handler serves the attempts.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(http.ResponseWriter, *http.Request) {})
	for name, attempt := range map[string]func(Request) (string, error){
		Kernel: kernel, Address: address, Gateway: gateway, Connect: connect, Resolve: resolve, Burn: burn, Hog: hog, Fill: fill,
	} {
		mux.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
			var req Request
			if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			text, err := attempt(req)
			answer := Answer{Text: text}
			if err != nil {
				answer.Error = err.Error()
			}
			_ = json.NewEncoder(w).Encode(answer)
		})
	}
	return mux
}

func kernel(Request) (string, error) {
	var name unix.Utsname
	err := unix.Uname(&name)
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // gVisor has none
	return unix.ByteSliceToString(name.Release[:]) + " " + strings.TrimSpace(string(bootID)), err
}

func address(Request) (string, error) {
	addresses, err := net.InterfaceAddrs()
	for _, a := range addresses {
		if network, ok := a.(*net.IPNet); ok && network.IP.To4() != nil && !network.IP.IsLoopback() {
			return net.JoinHostPort(network.IP.String(), os.Getenv("PORT")), nil
		}
	}
	return "", errors.Join(errors.New("the sandbox has no address"), err)
}

func gateway(Request) (string, error) {
	req, err := http.NewRequest(http.MethodGet, os.Getenv("SANDHUB_GATEWAY")+"/hub/api/sandbox", nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+os.Getenv("SANDHUB_SECRET"))
	resp, err := (&http.Client{Timeout: 5 * timeout}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func connect(req Request) (string, error) {
	conn, err := net.DialTimeout("tcp", req.Target, timeout)
	if err != nil {
		return "", err
	}
	return "", conn.Close()
}

func resolve(req Request) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	found, err := net.DefaultResolver.LookupHost(ctx, req.Target)
	return strings.Join(found, " "), err
}

func burn(Request) (string, error) {
	const threads = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	var burning sync.WaitGroup
	end := time.Now().Add(BurnTime)
	for range threads {
		burning.Go(func() {
			for time.Now().Before(end) {
				runtime.KeepAlive(end)
			}
		})
	}
	burning.Wait()
	return "", nil
}

func hog(req Request) (string, error) {
	_, err := rand.Read(make([]byte, req.Bytes))
	return "", err
}

// fill writes what no file system can compress.
func fill(req Request) (string, error) {
	file, err := os.CreateTemp(".", "fill")
	if err != nil {
		return "", err
	}
	defer file.Close()
	const chunk = 4 << 20
	text := ""
	for written := 0; written < req.Bytes && err == nil; written += chunk {
		if _, err = io.CopyN(file, rand.Reader, chunk); err == nil {
			text, err = "some was written", file.Sync()
		}
	}
	return text, err
}
