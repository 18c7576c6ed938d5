package web

import (
	"fmt"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const tellInstructor = " If that happens again, tell your instructor."

var plainReasons = map[string]string{
	string(sandbox.OutOfMemory):   "It ran out of memory.",
	string(sandbox.NoImage):       "It could not start: there is no such image." + tellInstructor,
	string(sandbox.NoNode):        "It could not start: no node has the runtime that it needs." + tellInstructor,
	string(sandbox.TooBig):        "It could not start: its profile is bigger than any node." + tellInstructor,
	string(sandbox.StartFailed):   "It could not start." + tellInstructor,
	string(sandbox.Lost):          "It was lost: something outside the hub stopped it.",
	string(sandbox.NodeLost):      "The machine that it ran on was lost.",
	string(sandbox.NodeDrained):   "The machine that it ran on was taken out of service.",
	string(sandbox.NodeRestarted): "The machine that it ran on was restarted.",
	string(fleet.Idle):            "It was stopped because it was not being used.",
	string(fleet.Lifetime):        "It reached its time limit.",
	string(fleet.Closed):          "The workshop is over.",
	string(fleet.LeftLine):        "You left the line.",
	string(fleet.NeverReady):      "Its app never answered." + tellInstructor,
	string(fleet.Restarted):       "It was restarted.",
}

// plainReason is for participants. The detail, which can name nodes and paths,
// is for the log and the API.
func plainReason(reason *api.Reason) string {
	if reason.ExitCode != nil {
		return fmt.Sprintf("Its command exited with code %d.", *reason.ExitCode)
	}
	if plain, ok := plainReasons[reason.Cause]; ok {
		return plain
	}
	return "It was stopped."
}
