package tokenapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/internal/definition/fields"
)

type answer[T any] struct{ Body T }

type named struct {
	Name string `path:"name"`
}

func operation(pattern, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	id := strings.ReplaceAll(strings.ToLower(strings.Replace(summary, " a ", " ", 1)), " ", "-")
	return huma.Operation{Method: method, Path: path, Summary: summary, OperationID: id}
}

// route serves a function's result as JSON.
func route[In, Out any](a *API, pattern, summary string, handle func(context.Context, *In) (Out, error)) {
	huma.Register(a.spec, operation(pattern, summary), func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, a.withStatus(err)
		}
		return &answer[Out]{out}, nil
	})
}

func listRoute[T any](a *API, pattern, summary string, list func() []T) {
	route(a, pattern, summary, func(context.Context, *struct{}) (api.List[T], error) {
		return api.List[T]{Items: append([]T{}, list()...)}, nil
	})
}

func deleteRoute(a *API, pattern, summary string, remove func(ctx context.Context, name string) error) {
	huma.Register(a.spec, operation(pattern, summary), func(ctx context.Context, in *named) (*struct{}, error) {
		if err := remove(ctx, in.Name); err != nil {
			return nil, a.withStatus(err)
		}
		return nil, nil
	})
}

type definition struct {
	Name    string `path:"name"`
	RawBody []byte
}

// putRoute takes the body past huma's validation, to the one that the config
// file and Terraform use too. Spec only describes it.
func putRoute[Spec, Out any](a *API, pattern, summary string, put func(ctx context.Context, name string, in fields.Input) (Out, error)) {
	route(a, pattern, summary, func(ctx context.Context, in *definition) (Out, error) {
		input := fields.Input{CamelCase: true}
		if err := json.Unmarshal(bytes.TrimPrefix(in.RawBody, []byte("\uFEFF")), &input.Values); err != nil || input.Values == nil {
			var none Out
			return none, apierr.New(http.StatusBadRequest, "The body is not a JSON object: %v.", cmp.Or(err, errors.New("it is null")))
		}
		return put(ctx, in.Name, input)
	})
	describeBody[Spec](a, a.spec.OpenAPI().Paths[operation(pattern, summary).Path].Put)
}
