package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/internal/node/probe"
)

const fixVM = "Run `sandhub host setup` again, or write Kata's drop-in as the manual's page on Kata shows. " +
	"A later file in config.d overrides it, and Docker must keep its seccomp profile."

// checkVM asks the guest too, since a setting that is in a file is not yet in force.
func (v *visit) checkVM(ctx context.Context) (string, error) {
	g, node, err := v.surveySubject(ctx)
	if err != nil {
		return "", err
	}
	if node.VM == nil {
		return "", errors.New("the doctor's VM has ended")
	}
	vsock, errVsock := g.try(ctx, probe.Vsock, probe.Request{})
	memory, errMemory := g.try(ctx, probe.Memory, probe.Request{})
	if err := errors.Join(errVsock, errMemory); err != nil {
		return "", err
	}
	return judgeVM(node.VM.Shortcomings, vsock, memory)
}

func judgeVM(shortcomings []string, vsock, memory probe.Answer) (string, error) {
	available, err := strconv.ParseInt(memory.Text, 10, 64)
	if err != nil {
		return "", fmt.Errorf("measuring the guest's memory: %s", memory.Error)
	}
	if available < memoryLimit {
		shortcomings = append(shortcomings, fmt.Sprintf("a sandbox of %d MiB can get only %d", memoryLimit>>20, available>>20))
	}
	if vsock.Error == "" {
		shortcomings = append(shortcomings, "a sandbox can use vsock, which passes by the firewall")
	}
	if len(shortcomings) > 0 {
		return "", failure(fixVM, "Kata is not set up as sandhub needs: %s.", strings.Join(shortcomings, "; "))
	}
	return fmt.Sprintf("sandhub's settings for Kata are in force: vsock is refused, the node caps the VM's CPU, and the guest has %d MiB to spare.",
		(available-memoryLimit)>>20), nil
}
