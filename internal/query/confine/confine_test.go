//go:build e2e

package confine

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/query"
)

// The test runs itself as the process that is confined.
func TestAWorkerReachesOnlyItsWarehouse(t *testing.T) {
	if mode, dir, relay, other := os.Getenv("MODE"), os.Getenv("DIR"), os.Getenv("RELAY"), os.Getenv("OTHER"); mode != "" {
		settings := query.Settings{Folder: dir + "/warehouse"}
		if mode == "remote" {
			address, _ := net.ResolveTCPAddr("tcp", relay)
			settings = query.Settings{Port: uint16(address.Port), Extension: os.Args[0]}
		}
		if mode != "free" {
			if err := Self(settings); err != nil {
				t.Fatal(err)
			}
		}
		reads := func(path string) bool { _, err := os.ReadFile(path); return err == nil }
		dials := func(address string) bool { _, err := net.Dial("tcp", address); return err == nil }
		fmt.Printf("table=%t secret=%t hub=%t write=%t relay=%t other=%t\n", reads(dir+"/warehouse/t"), reads(dir+"/secret"),
			reads(fmt.Sprintf("/proc/%d/environ", os.Getppid())), os.WriteFile(dir+"/warehouse/new", nil, 0o600) == nil, dials(relay), dials(other))
		return
	}
	dir := t.TempDir()
	_, _, _ = os.Mkdir(dir+"/warehouse", 0o700), os.WriteFile(dir+"/warehouse/t", nil, 0o600), os.WriteFile(dir+"/secret", nil, 0o600)
	env := []string{"DIR=" + dir}
	for _, name := range []string{"RELAY=", "OTHER="} {
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		defer listener.Close()
		env = append(env, name+listener.Addr().String())
	}
	for mode, want := range map[string]string{
		"free":   "table=true secret=true hub=true write=true relay=true other=true",
		"local":  "table=true secret=false hub=false write=false relay=false other=false",
		"remote": "table=false secret=false hub=false write=false relay=true other=false",
	} {
		cmd := exec.Command(os.Args[0], "-test.run", t.Name())
		cmd.Env = append(env, "MODE="+mode, "GORACE=atexit_sleep_ms=0")
		if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), want) {
			t.Errorf("%s: got %s, %v", mode, out, err)
		}
	}
}
