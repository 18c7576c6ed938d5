// Package tools is what a participant's page does in a sandbox through the inner agent: its
// shells, its list of ports, and its files. The caller has checked who is asking.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/inner"
)

// Tools serves every seat. It must not be copied.
type Tools struct {
	Log *slog.Logger

	transfers sync.Map // *fleet.Sandbox → *transfers
}

// A Call is a request about a running sandbox.
type Call struct {
	*http.Request
	Writer    http.ResponseWriter
	Sandbox   *fleet.Sandbox
	Downloads *budget.Count // the seat's

	name string // of the file or the shell
}

// messageCost is that of a connection to the agent, with a frame each way.
const messageCost = 256 << 10

var routes = map[string]struct {
	tool   profile.Tool
	handle func(*Tools, Call) error
}{
	"GET terminal":   {profile.Terminal, (*Tools).terminal},
	"GET shells":     {profile.Terminal, (*Tools).listShells},
	"DELETE shells/": {profile.Terminal, (*Tools).hangUp},
	"GET ports":      {profile.Ports, (*Tools).listPorts},
	"GET folder/":    {profile.Files, (*Tools).listFolder},
	"GET archive/":   {profile.Files, (*Tools).downloadFolder},
	"GET file/":      {profile.Files, (*Tools).downloadFile},
	"PUT file/":      {profile.Files, (*Tools).upload},
	"DELETE file/":   {profile.Files, (*Tools).remove},
	"GET transfers/": {profile.Files, (*Tools).tellProgress},
}

// Serve answers a request whose path, unescaped, has rest after /tools/<seat>/. An error that
// it returns is an *api.Error, and has not been answered.
func (t *Tools) Serve(c Call, rest string) error {
	pattern, name, named := strings.Cut(rest, "/")
	if c.name = name; named {
		pattern += "/"
	}
	route, known := routes[c.Method+" "+pattern]
	if !known {
		return apierr.New(http.StatusNotFound, "There is no such page. Check the address.")
	} else if !c.Sandbox.Profile.Has(route.tool) {
		return Withheld(route.tool)
	}
	return t.perform(c, route.handle)
}

// Withheld is the refusal of a tool that a profile does not give.
func Withheld(tool profile.Tool) error {
	return apierr.New(http.StatusNotFound, "Your sandbox's profile does not have %q among its tools.", tool)
}

func (t *Tools) perform(c Call, handle func(*Tools, Call) error) error {
	if err := c.charge(messageCost); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	defer context.AfterFunc(c.Sandbox.Context(), cancel)()
	c.Request = c.WithContext(ctx)
	c.Writer.Header().Set("Cache-Control", "no-store")
	c.Writer.Header().Set("X-Content-Type-Options", "nosniff")
	err := handle(t, c)
	if err == nil {
		return nil
	}
	refusal := Explain(err)
	if refusal.Status == http.StatusBadGateway && ctx.Err() == nil {
		t.Log.Debug("an inner agent did not answer", "sandbox", c.Sandbox.ID, "error", err)
	}
	return refusal
}

func (c Call) charge(cost int64) error {
	if budget.LeaseOf(c.Context()).Grow(cost) != nil {
		c.Writer.Header().Set("Retry-After", "1")
		return apierr.New(http.StatusTooManyRequests, "This seat has too many open requests, or too large ones. Close some tabs, and try again.")
	}
	return nil
}

var statusOfKind = map[inner.Kind]int{
	inner.Missing: http.StatusNotFound, inner.Exists: http.StatusConflict, inner.Full: http.StatusInsufficientStorage, inner.Unknown: http.StatusNotImplemented,
}

// Explain words the failure of a call to an inner agent. It names nothing of the hub or the node.
func Explain(err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if said, ok := errors.AsType[*inner.Error](err); ok {
		status, known := statusOfKind[said.Kind]
		if !known {
			status = http.StatusUnprocessableEntity
		}
		return &api.Error{Status: status, Detail: strings.TrimSuffix(said.Text, ".") + "."}
	}
	switch {
	case errors.Is(err, fleet.ErrNoInner):
		return &api.Error{Status: http.StatusNotImplemented, Detail: "This sandbox cannot do that. It started before the hub was upgraded, " +
			"or has no process to spare. Download its files from the seat's page, and restart it."}
	case errors.Is(err, fleet.ErrTooLarge):
		return &api.Error{Status: http.StatusRequestEntityTooLarge, Detail: "A folder's download holds 1 GiB at most. Take its parts one by one, or delete some files."}
	}
	return &api.Error{Status: http.StatusBadGateway, Detail: "The sandbox did not answer. Try again in a moment."}
}

func answer[T any](c Call, body T) error {
	c.Writer.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(c.Writer).Encode(body)
	return nil
}

// done answers a call that has no result.
func done(c Call, err error) error {
	if err == nil {
		c.Writer.WriteHeader(http.StatusNoContent)
	}
	return err
}

func items[T any](list []T) api.List[T] { return api.List[T]{Items: append([]T{}, list...)} }

func (*Tools) listPorts(c Call) error {
	ports, err := c.Sandbox.Inner().Ports(c.Context())
	if err != nil {
		return err
	}
	return answer(c, items(ports))
}
