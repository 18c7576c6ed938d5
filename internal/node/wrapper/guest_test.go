package wrapper

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandhub/sandhub/internal/node/orders"
)

func parse(t *testing.T, text string) (config object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestAVMIsLargerThanItsContainersLimit(t *testing.T) {
	o := orders.Orders{MilliCPU: 1500, MemoryBytes: 8 << 30, Command: []string{"sh"}}
	data, _, err := edit(fmt.Appendf(nil, `{"process": {"env": ["SANDHUB_ORDERS=%s"]}, "annotations": {"theirs": "kept"}}`, o.Encode()), guestKernel, "/bundle")
	if err != nil {
		t.Fatal(err)
	}
	annotations, _ := get[map[string]string](parse(t, string(data)), "annotations")
	limit, _ := get[int64](parse(t, string(data)), "linux", "resources", "memory", "limit")
	if limit != 8<<30 || !maps.Equal(annotations, map[string]string{
		"theirs": "kept", "io.kubernetes.cri.container-type": "sandbox", "io.kubernetes.cri.sandbox-memory": fmt.Sprint(8<<30 + 320<<20),
		"io.kubernetes.cri.sandbox-cpu-period": "100000", "io.kubernetes.cri.sandbox-cpu-quota": "150000",
	}) {
		t.Errorf("got %s", data)
	}
}

func TestOnlyAVMsCommandGetsAShellForTheSpaceAroundAValue(t *testing.T) {
	o := orders.Orders{MilliCPU: 1, MemoryBytes: 1, Command: []string{"app"}, Env: map[string]string{"KEY": "text\n"}}
	for k, want := range map[kernel]string{guestKernel: "sh KEY=.text\n.", hostKernel: "app KEY=text\n"} {
		data, _, err := edit(fmt.Appendf(nil, `{"process": {"env": ["SANDHUB_ORDERS=%s"]}}`, o.Encode()), k, "/bundle")
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := get[process](parse(t, string(data)), "process"); got.Args[0]+" "+got.Env[0] != want {
			t.Errorf("got %s", data)
		}
	}
}

type parsedRule struct {
	Names  []string     `json:"names"`
	Action string       `json:"action"`
	Args   []syscallArg `json:"args"`
}

func TestOnlySocketsLoseTheirRules(t *testing.T) {
	rule := rapid.Custom(func(t *rapid.T) parsedRule {
		return parsedRule{
			Names:  rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"socket", "socketpair", "read"}), 1, 3, rapid.ID).Draw(t, "names"),
			Action: rapid.SampledFrom([]string{allow, "SCMP_ACT_ERRNO"}).Draw(t, "action"),
			Args:   rapid.SampledFrom([][]syscallArg{nil, {{Value: 40, Op: "SCMP_CMP_NE"}}, {{Value: 40, Op: "SCMP_CMP_GT"}}}).Draw(t, "args"),
		}
	})
	// flatten gives a line for each call, apart from those that allow a socket.
	flatten := func(rules []parsedRule) (sockets, others []string) {
		for _, r := range rules {
			for _, name := range r.Names {
				if name == "socket" && r.Action == allow {
					sockets = append(sockets, fmt.Sprint(r.Args))
				} else {
					others = append(others, fmt.Sprint(name, r.Action, r.Args))
				}
			}
		}
		return sockets, others
	}
	rapid.Check(t, func(t *rapid.T) {
		config, before := object{}, rapid.SliceOfN(rule, 1, 6).Draw(t, "rules")
		k := rapid.SampledFrom([]kernel{hostKernel, guestKernel}).Draw(t, "kernel")
		must(t, set(config, before, "linux", "seccomp", "syscalls"))
		must(t, set(config, []string{"SCMP_ARCH_X86"}, "linux", "seccomp", "architectures"))
		must(t, refuseVsock(config, k))
		after, _ := get[[]parsedRule](config, "linux", "seccomp", "syscalls")
		architectures, _ := get[[]string](config, "linux", "seccomp", "architectures")
		_, want := flatten(before)
		if sockets, others := flatten(after); !slices.Equal(others, want) || !slices.Equal(sockets, []string{"[{0 38 SCMP_CMP_LT}]"}) {
			t.Fatalf("got %+v", after)
		}
		if (len(architectures) == 0) != (k == guestKernel) {
			t.Fatalf("it keeps %q", architectures)
		}
	})
}
