package containerspec

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/moby/profiles/seccomp"
	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func planFor(class, runtime string) Plan {
	return Plan{
		Job: "sandhub-hub-a", Class: class, Runtime: runtime, EtcDir: "/state",
		Spec:  sandbox.Spec{ID: "a", Command: []string{"app"}, Limits: sandbox.Limits{MilliCPU: 1500, MemoryBytes: 1 << 30, Pids: 64}},
		Image: nodeapi.Image{Ref: "image", User: "1000:100", WorkDir: "/work", Gateway: netip.MustParseAddr("10.0.0.1")},
	}
}

func TestEveryContainerIsConfinedAndItsTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		class := rapid.SampledFrom([]string{nodeapi.Kata, nodeapi.GVisor, nodeapi.Runc}).Draw(t, "class")
		p := planFor(class, rapid.SampledFrom([]string{"", nodeapi.WrapperPrefix}).Draw(t, "prefix")+class)
		secret := "secret" + rapid.String().Draw(t, "text") + "end"
		limits := sandbox.Limits{
			MilliCPU: rapid.Int64Range(10, 1e5).Draw(t, "cpu"), MemoryBytes: rapid.Int64Range(1<<23, 1<<40).Draw(t, "memory"),
			DiskBytes: rapid.SampledFrom([]int64{0, 1 << 30}).Draw(t, "disk"), Pids: rapid.Int64Range(1, 1e5).Draw(t, "pids"),
		}
		p.Spec.Limits, p.Spec.Command, p.Spec.Env = limits, []string{"app", secret}, map[string]string{"KEY": secret}
		p.Image.WorkDir = "/" + rapid.String().Draw(t, "folder") + "x"
		built := Build(p)
		config, host := built.Config, built.HostConfig

		if host.CPUQuota*1000/host.CPUPeriod != limits.MilliCPU || host.Memory != limits.MemoryBytes || host.MemorySwap != host.Memory || *host.PidsLimit < limits.Pids {
			t.Errorf("limits: %+v", host.Resources)
		}
		if host.Privileged || !slices.Equal(host.CapDrop, []string{"ALL"}) || host.SecurityOpt[0] != "no-new-privileges" || config.User != "1000:100" || host.Runtime != p.Runtime {
			t.Errorf("privileges: %+v", host)
		}
		if host.ReadonlyRootfs == (host.StorageOpt["size"] == "1073741824") || (host.Tmpfs[p.Image.WorkDir] != "") != host.ReadonlyRootfs {
			t.Errorf("the root is neither read-only nor bounded: %+v", host)
		}
		for _, m := range host.Mounts {
			if !m.ReadOnly {
				t.Errorf("%s is writable", m.Source)
			}
		}
		if labels := fmt.Sprint(config.Labels); strings.Contains(labels, "secret") {
			t.Errorf("the labels have the user's text: %s", labels)
		}
		command, env := config.Entrypoint, config.Env
		if record, err := ReadRecord(config.Labels); err != nil || (record.Stock == nil) != Wrapped(p.Runtime) {
			t.Fatalf("got %+v, %v", record, err)
		} else if record.Stock == nil {
			o, _ := orders.Find(env)
			command, env = o.Command, o.Environ(nil)
		}
		if want := strings.ReplaceAll(secret, "{port}", "0"); !slices.Equal(command, []string{"app", want}) || !slices.Contains(env, "KEY="+secret) {
			t.Errorf("got %q in %q", command, env)
		}
	})
}

func TestAnIdleSandboxRunsAsAnotherUserThanItsCommands(t *testing.T) {
	p := planFor(nodeapi.Runc, "runc")
	p.Spec.Command = nil
	config := Build(p).Config
	if record, _ := ReadRecord(config.Labels); config.User != "65534:100" || record.Stock.User != "1000:100" || record.Stock.WorkDir != "/work" {
		t.Errorf("it idles as %s, with %+v", config.User, record.Stock)
	}
	p.Image.User = "0:0"
	if user := Build(p).Config.User; user != "0:0" {
		t.Errorf("root's idles as %s, so its commands have no capabilities", user)
	}
}

func TestUnderStockKataAValueKeepsItsSpaceInTheCommandAndInAnExec(t *testing.T) {
	p := planFor(nodeapi.Kata, "kata")
	p.Spec.Command, p.Spec.Env = []string{"sh", "-c", `printf %s "$KEY|$PLAIN"`}, map[string]string{"KEY": " a\n", "PLAIN": ".b."}
	config := Build(p).Config
	record, _ := ReadRecord(config.Labels)
	execCommand, execEnv := kata.KeepSpace(p.Spec.Command, record.Stock.OrdersFor(config.Env).Environ(nil))
	for _, run := range [][2][]string{{config.Entrypoint, config.Env}, {execCommand, slices.Concat(config.Env, execEnv)}} {
		cmd := exec.Command(run[0][0], run[0][1:]...)
		for _, entry := range run[1] {
			name, value, _ := strings.Cut(entry, "=")
			cmd.Env = append(cmd.Env, name+"="+strings.TrimSpace(value)) // as Kata's agent does
		}
		if got, err := cmd.Output(); string(got) != " a\n|.b." {
			t.Errorf("%q gave %q, %v", run, got, err)
		}
	}
}

func TestAStockRuntimeGetsOneRuleForSockets(t *testing.T) {
	for class, otherArchitectures := range map[string]bool{nodeapi.Runc: true, nodeapi.Kata: false} {
		var profile seccomp.Seccomp
		if err := json.Unmarshal([]byte(strings.TrimPrefix(Build(planFor(class, class)).HostConfig.SecurityOpt[1], "seccomp=")), &profile); err != nil {
			t.Fatal(err)
		}
		rules := slices.DeleteFunc(profile.Syscalls, func(rule *seccomp.Syscall) bool { return !slices.Contains(rule.Names, "socket") })
		if len(rules) != 1 || fmt.Sprint(rules[0].Args) != "[{0 38 0 SCMP_CMP_LT}]" || (len(profile.ArchMap) > 0) != otherArchitectures {
			t.Errorf("%s: got %+v and %v", class, rules, profile.ArchMap)
		}
	}
}

func TestAGPUIsAskedForByItsUUID(t *testing.T) {
	p := planFor(nodeapi.GVisor, "runsc")
	p.BesideGPUs = true
	if got := Build(p); got.HostConfig.DeviceRequests != nil || !slices.Contains(got.Config.Env, "NVIDIA_VISIBLE_DEVICES=void") {
		t.Errorf("with no claim: %+v", got)
	}
	p.Claim.GPU = "GPU-1"
	if got := Build(p).HostConfig.DeviceRequests; len(got) != 1 || !slices.Equal(got[0].DeviceIDs, []string{"GPU-1"}) || got[0].Count != 0 {
		t.Errorf("got %+v", got)
	}
}
