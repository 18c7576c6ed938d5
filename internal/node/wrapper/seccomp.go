package wrapper

import (
	"errors"
	"slices"

	"github.com/sandhub/sandhub/internal/node/orders"
)

type syscallArg struct {
	Index uint   `json:"index"`
	Value uint64 `json:"value"`
	Op    string `json:"op"`
}

// refuseVsock closes the way that passes by the firewall, to the host and to Kata's
// agents. Docker's own rule lets the family through if a bit is set above the 32 that
// the kernel reads. A Docker that is set to have no filter gets none; the doctor tells.
func refuseVsock(config object, k kernel) error {
	rules, err := get[[]object](config, "linux", "seccomp", "syscalls")
	if err != nil || rules == nil {
		return err
	}
	var kept []object
	for _, rule := range rules {
		names, errNames := get[[]string](rule, "names")
		action, errAction := get[string](rule, "action")
		if action == allow && slices.Contains(names, "socket") {
			names = slices.DeleteFunc(names, func(name string) bool { return name == "socket" })
			errNames = set(rule, names, "names")
		}
		if err := errors.Join(errNames, errAction); err != nil {
			return err
		}
		if len(names) > 0 {
			kept = append(kept, rule)
		}
	}
	own := object{}
	err = errors.Join(set(own, []string{"socket"}, "names"), set(own, allow, "action"),
		set(own, []syscallArg{{Index: 0, Value: orders.FirstRefusedFamily, Op: "SCMP_CMP_LT"}}, "args"))
	if k == guestKernel {
		// No filter can read the arguments of 32-bit socketcall. Kata's own kernel has no 32-bit calls either.
		err = errors.Join(err, set(config, []string{}, "linux", "seccomp", "architectures"))
	}
	return errors.Join(err, set(config, append(kept, own), "linux", "seccomp", "syscalls"))
}

const allow = "SCMP_ACT_ALLOW"
