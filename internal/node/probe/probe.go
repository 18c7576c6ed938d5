// Package probe is the app of the doctor's sandboxes. It tries, on request, what
// a hostile participant would, and says how far it got.
package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Request names the target of an attempt, or its size.
type Request struct {
	Target string `json:"target"`
	Bytes  int    `json:"bytes"`

	// Slowness multiplies the attempt's times. Zero counts as one.
	Slowness float64 `json:"slowness"`
}

func (r Request) stretch(d time.Duration) time.Duration {
	return time.Duration(float64(d) * max(r.Slowness, 1))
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
	Free    = "free"    // what Fill wrote

	Memory = "memory" // how many bytes a process could still get from its kernel
	Vsock  = "vsock"  // opens a socket of the family that passes by the firewall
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
		Free: free, Memory: memory, Vsock: vsock,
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

func gateway(asked Request) (string, error) {
	req, err := http.NewRequest(http.MethodGet, os.Getenv("SANDHUB_GATEWAY")+"/hub/api/sandbox", nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+os.Getenv("SANDHUB_SECRET"))
	resp, err := (&http.Client{Timeout: asked.stretch(5 * timeout)}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func connect(req Request) (string, error) {
	conn, err := net.DialTimeout("tcp", req.Target, req.stretch(timeout))
	if err != nil {
		return "", err
	}
	return "", conn.Close()
}

func resolve(req Request) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), req.stretch(timeout))
	defer cancel()
	found, err := net.DefaultResolver.LookupHost(ctx, req.Target)
	return strings.Join(found, " "), err
}

// vsock also asks with a bit set that the kernel ignores, and that a careless filter does not.
func vsock(Request) (string, error) {
	const family, ignoredBit = 40, 1 << 32
	var failure error
	for _, domain := range []uintptr{family, family | ignoredBit} {
		fd, _, errno := syscall.RawSyscall(syscall.SYS_SOCKET, domain, syscall.SOCK_STREAM, 0)
		if errno == 0 {
			return "", syscall.Close(int(fd))
		}
		failure = errno
	}
	return "", failure
}
