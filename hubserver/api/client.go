// Package api holds the wire types of a hub's token API, and a client for it.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// A Client calls one hub. Making one makes no request.
type Client struct {
	Endpoint   string       // the hub's URL
	Token      string       // sent as a bearer token
	HTTPClient *http.Client // nil for http.DefaultClient
}

// Error is the hub's refusal of a request.
type Error struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (e *Error) Error() string { return e.Detail }

// IsNotFound reports whether the hub said that the thing does not exist. A 404
// from anything else at the endpoint does not count.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusNotFound
}

// Profiles lists the profiles, by name.
func (c *Client) Profiles(ctx context.Context) ([]Profile, error) {
	list, err := call[List[Profile]](ctx, c, http.MethodGet, "profiles", nil)
	return list.Items, err
}

// Profile gets one profile.
func (c *Client) Profile(ctx context.Context, name string) (Profile, error) {
	return call[Profile](ctx, c, http.MethodGet, "profiles/"+url.PathEscape(name), nil)
}

// PutProfile creates or replaces a profile. Live sandboxes keep running.
func (c *Client) PutProfile(ctx context.Context, name string, spec ProfileSpec) (Profile, error) {
	return call[Profile](ctx, c, http.MethodPut, "profiles/"+url.PathEscape(name), spec)
}

// DeleteProfile deletes a profile that no workshop offers.
func (c *Client) DeleteProfile(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "profiles/"+url.PathEscape(name), nil)
	return err
}

// Workshops lists the workshops, by name.
func (c *Client) Workshops(ctx context.Context) ([]Workshop, error) {
	list, err := call[List[Workshop]](ctx, c, http.MethodGet, "workshops", nil)
	return list.Items, err
}

// Workshop gets one workshop, with its key.
func (c *Client) Workshop(ctx context.Context, name string) (Workshop, error) {
	return call[Workshop](ctx, c, http.MethodGet, "workshops/"+url.PathEscape(name), nil)
}

// PutWorkshop creates or replaces a workshop.
func (c *Client) PutWorkshop(ctx context.Context, name string, spec WorkshopSpec) (Workshop, error) {
	return call[Workshop](ctx, c, http.MethodPut, "workshops/"+url.PathEscape(name), spec)
}

// DeleteWorkshop deletes a workshop, with its seats and their sandboxes.
func (c *Client) DeleteWorkshop(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "workshops/"+url.PathEscape(name), nil)
	return err
}

// LockWorkshop keeps a workshop from taking new seats, or lets it again.
func (c *Client) LockWorkshop(ctx context.Context, name string, locked bool) (Workshop, error) {
	method := http.MethodDelete
	if locked {
		method = http.MethodPut
	}
	return call[Workshop](ctx, c, method, "workshops/"+url.PathEscape(name)+"/lock", nil)
}

// RemoveSeats deletes some of a workshop's seats, with their sandboxes, and returns their names.
func (c *Client) RemoveSeats(ctx context.Context, workshop string, filter SeatFilter) ([]string, error) {
	list, err := call[List[string]](ctx, c, http.MethodPost, "workshops/"+url.PathEscape(workshop)+"/seats/remove", filter)
	return list.Items, err
}

// Sandboxes lists the latest sandbox of each owner, oldest first.
func (c *Client) Sandboxes(ctx context.Context) ([]Sandbox, error) {
	list, err := call[List[Sandbox]](ctx, c, http.MethodGet, "sandboxes", nil)
	return list.Items, err
}

// Sandbox gets one sandbox, even one that has ended, until its record is pruned.
func (c *Client) Sandbox(ctx context.Context, id string) (Sandbox, error) {
	return call[Sandbox](ctx, c, http.MethodGet, "sandboxes/"+url.PathEscape(id), nil)
}

// RestartSandbox replaces a sandbox with one that has the profile as it is now,
// and returns the new one. The old one's files are lost.
func (c *Client) RestartSandbox(ctx context.Context, id string) (Sandbox, error) {
	return call[Sandbox](ctx, c, http.MethodPost, "sandboxes/"+url.PathEscape(id)+"/restart", nil)
}

// StopSandbox stops a sandbox. Its owner keeps their seat.
func (c *Client) StopSandbox(ctx context.Context, id string) (Sandbox, error) {
	return call[Sandbox](ctx, c, http.MethodPost, "sandboxes/"+url.PathEscape(id)+"/stop", nil)
}

// SandboxStats measures a running sandbox.
func (c *Client) SandboxStats(ctx context.Context, id string) (Stats, error) {
	return call[Stats](ctx, c, http.MethodGet, "sandboxes/"+url.PathEscape(id)+"/stats", nil)
}

// Logs returns the end of what a sandbox's command wrote and, to follow it, all that it writes until it ends.
func (c *Client) Logs(ctx context.Context, id string, follow bool) (io.ReadCloser, error) {
	resp, err := c.send(ctx, http.MethodGet, fmt.Sprintf("sandboxes/%s/logs?follow=%v", url.PathEscape(id), follow), nil)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// Nodes lists the cluster's nodes, by name.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	list, err := call[List[Node]](ctx, c, http.MethodGet, "nodes", nil)
	return list.Items, err
}

// SurveySandbox sets up listeners that a running sandbox should be unable to reach.
func (c *Client) SurveySandbox(ctx context.Context, id string) (Survey, error) {
	return call[Survey](ctx, c, http.MethodPost, "sandboxes/"+url.PathEscape(id)+"/survey", nil)
}

// Capacity says how many sandboxes of each profile fit on the cluster.
func (c *Client) Capacity(ctx context.Context) ([]Capacity, error) {
	list, err := call[List[Capacity]](ctx, c, http.MethodGet, "capacity", nil)
	return list.Items, err
}

// Audit lists up to a thousand entries of the audit log, newest first, from
// before an entry's sequence number, or from the end if that is 0.
func (c *Client) Audit(ctx context.Context, before int64) ([]AuditEntry, error) {
	list, err := call[List[AuditEntry]](ctx, c, http.MethodGet, fmt.Sprintf("audit?before=%d", before), nil)
	return list.Items, err
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	var result T
	resp, err := c.send(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusNoContent {
		return result, nil
	}
	if err := json.NewDecoder(resp.Body).Decode(&result); err != nil {
		return result, fmt.Errorf("the answer from %s is not a sandhub hub's: %w", c.Endpoint, err)
	}
	return result, nil
}

// send returns an error for any answer but a success.
func (c *Client) send(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var content io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(encoded)
	}
	return c.stream(ctx, method, path, "application/json", content)
}

func (c *Client) stream(ctx context.Context, method, path, mediaType string, content io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url(path), content)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", mediaType)

	client := http.Client{}
	if c.HTTPClient != nil {
		client = *c.HTTPClient
	}
	// Following a 301 or 302 would turn a PUT into a GET that looks like a success.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	return nil, refusalIn(resp)
}

func (c *Client) url(path string) string { return strings.TrimRight(c.Endpoint, "/") + "/api/" + path }

func refusalIn(resp *http.Response) error {
	defer func() { _ = resp.Body.Close() }()
	var refusal Error
	if json.NewDecoder(resp.Body).Decode(&refusal) != nil || refusal.Status != resp.StatusCode {
		return fmt.Errorf("%s %s answered %s; check that the endpoint is the hub's URL", resp.Request.Method, resp.Request.URL.Redacted(), resp.Status)
	}
	return &refusal
}
