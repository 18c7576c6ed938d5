package tokenapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
)

const (
	computePrefix = "/api/compute/"
	maxBody       = 1 << 20
	bodyTimeout   = 30 * time.Second
)

// none is the body of a request or an answer that has none.
type none struct{}

// A call is a request that a handler reads by itself.
type call struct {
	*http.Request
	by compute.Caller
	w  http.ResponseWriter
}

var errTooLarge = &api.Error{Status: http.StatusRequestEntityTooLarge, Detail: "The body is larger than 1 MiB. Pass the data as a table in the warehouse instead."}

func (c call) decode(into any) error {
	deadlines := http.NewResponseController(c.w)
	_ = deadlines.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, _, err := budget.LeaseOf(c.Context()).ReadAll(http.MaxBytesReader(c.w, c.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return errTooLarge
	} else if errors.Is(err, budget.ErrSpent) {
		return errSpent
	} else if err == nil {
		_ = deadlines.SetReadDeadline(time.Time{})
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(into); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
			err = errors.New("it goes on after its end")
		}
	}
	if err != nil {
		return apierr.New(http.StatusBadRequest, "The body is not as /api/openapi.json describes it: %.200s.", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// streamRoute serves a handler that writes its own answer, unless it fails first. Out only describes that.
func streamRoute[In, Out any](a *API, pattern, summary, mediaType string, handle func(call, In) error, parameters ...*huma.Param) {
	op := operation(pattern, summary)
	op.Parameters, op.Responses = parameters, map[string]*huma.Response{"204": {Description: "Done"}}
	for _, name := range []string{"id", "name"} {
		if strings.Contains(op.Path, "{"+name+"}") {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: "string"}})
		}
	}
	hasBody := reflect.TypeFor[In]() != reflect.TypeFor[none]()
	if hasBody {
		describeBody[In](a, &op)
	}
	if out := reflect.TypeFor[Out](); out != reflect.TypeFor[none]() {
		schema := a.spec.OpenAPI().Components.Schemas.Schema(out, true, "")
		op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{mediaType: {Schema: schema}}}}
	}
	a.spec.OpenAPI().AddOperation(&op)
	a.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var err error
		c := call{Request: r, by: compute.CallerOf(r.Context()), w: w}
		if hasBody {
			err = c.decode(&in)
		}
		if err == nil {
			err = handle(c, in)
		}
		if err != nil {
			refusal, _ := errors.AsType[huma.StatusError](a.withStatus(err))
			writeProblem(w, refusal.GetStatus(), refusal.Error())
		}
	})
}

// plainRoute serves a function's result as JSON. Unlike route, it takes a body whatever its Content-Type.
func plainRoute[In, Out any](a *API, pattern, summary string, handle func(call, In) (Out, error), parameters ...*huma.Param) {
	streamRoute[In, Out](a, pattern, summary, "application/json", func(c call, in In) error {
		out, err := handle(c, in)
		if _, empty := any(out).(none); err == nil && empty {
			c.w.WriteHeader(http.StatusNoContent)
		} else if err == nil {
			c.answer(out)
		}
		return err
	}, parameters...)
}

func (c call) answer(body any) {
	c.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(c.w).Encode(body)
}

func queryParameter(name, description string) *huma.Param {
	return &huma.Param{Name: name, In: "query", Description: description, Schema: &huma.Schema{Type: "string"}}
}
