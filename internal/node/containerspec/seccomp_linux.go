package containerspec

import (
	"encoding/json"
	"slices"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/sandhub/sandhub/internal/node/orders"
)

// seccompProfile is Docker's default, with the wrapper's rule for sockets.
func seccompProfile(forVM bool) string {
	profile := seccomp.DefaultProfile()
	profile.Syscalls = slices.DeleteFunc(profile.Syscalls, func(rule *seccomp.Syscall) bool {
		rule.Names = slices.DeleteFunc(rule.Names, func(name string) bool { return name == "socket" })
		return len(rule.Names) == 0
	})
	profile.Syscalls = append(profile.Syscalls, &seccomp.Syscall{LinuxSyscall: specs.LinuxSyscall{
		Names: []string{"socket"}, Action: specs.ActAllow,
		Args: []specs.LinuxSeccompArg{{Index: 0, Value: orders.FirstRefusedFamily, Op: specs.OpLessThan}},
	}})
	if forVM { // no filter can read the arguments of 32-bit socketcall
		profile.ArchMap = nil
	}
	encoded, _ := json.Marshal(profile) // strings and numbers always encode
	return string(encoded)
}
