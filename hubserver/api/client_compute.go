package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// CreateToken makes a token. Only this answer has its Secret.
func (c *Client) CreateToken(ctx context.Context, spec TokenSpec) (Token, error) {
	return call[Token](ctx, c, http.MethodPost, "tokens", spec)
}

// GetToken describes a token.
func (c *Client) GetToken(ctx context.Context, id string) (Token, error) {
	return call[Token](ctx, c, http.MethodGet, "tokens/"+url.PathEscape(id), nil)
}

// RevokeToken ends a token, and the requests that are using it.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "tokens/"+url.PathEscape(id), nil)
	return err
}

// Menu lists the profiles that the caller may use.
func (c *Client) Menu(ctx context.Context) (Menu, error) {
	return call[Menu](ctx, c, http.MethodGet, "compute/profiles", nil)
}

func notebookPath(id string) string { return "compute/notebooks/" + url.PathEscape(id) }

// Notebook gets one notebook.
func (c *Client) Notebook(ctx context.Context, id string) (Notebook, error) {
	return call[Notebook](ctx, c, http.MethodGet, notebookPath(id), nil)
}

// PutNotebook creates or changes a notebook. Its kernel keeps running.
func (c *Client) PutNotebook(ctx context.Context, id string, spec NotebookSpec) (Notebook, error) {
	return call[Notebook](ctx, c, http.MethodPut, notebookPath(id), spec)
}

// DeleteNotebook deletes a notebook, with its kernel and its workspace.
func (c *Client) DeleteNotebook(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, notebookPath(id), nil)
	return err
}

// InterruptKernel interrupts a notebook's running cell.
func (c *Client) InterruptKernel(ctx context.Context, id string) (Notebook, error) {
	return call[Notebook](ctx, c, http.MethodPost, notebookPath(id)+"/interrupt", nil)
}

// RestartKernel gives a notebook a new kernel, with its profile as it is now.
func (c *Client) RestartKernel(ctx context.Context, id string) (Notebook, error) {
	return call[Notebook](ctx, c, http.MethodPost, notebookPath(id)+"/restart", nil)
}

// StopKernel stops a notebook's kernel.
func (c *Client) StopKernel(ctx context.Context, id string) (Notebook, error) {
	return call[Notebook](ctx, c, http.MethodPost, notebookPath(id)+"/stop", nil)
}

// Execute runs a cell, calls each with every output as it comes, and returns the last line.
func (c *Client) Execute(ctx context.Context, id, code string, each func(Output)) (Output, error) {
	resp, err := c.send(ctx, http.MethodPost, notebookPath(id)+"/execute", Cell{Code: code})
	if err != nil {
		return Output{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	for lines := json.NewDecoder(resp.Body); ; {
		var line Output
		if err := lines.Decode(&line); err != nil {
			return Output{}, fmt.Errorf("the cell's outputs were cut short: %w", err)
		} else if line.Type == "done" {
			return line, nil
		}
		each(line)
	}
}

// SubmitJob starts a batch job.
func (c *Client) SubmitJob(ctx context.Context, spec JobSpec) (Job, error) {
	return call[Job](ctx, c, http.MethodPost, "compute/jobs", spec)
}

// Job gets a job, after waiting for at most some time until it has ended.
func (c *Client) Job(ctx context.Context, id string, wait time.Duration) (Job, error) {
	return call[Job](ctx, c, http.MethodGet, fmt.Sprintf("compute/jobs/%s?wait=%g", url.PathEscape(id), wait.Seconds()), nil)
}

// CancelJob stops a job. Its result is kept.
func (c *Client) CancelJob(ctx context.Context, id string) (Job, error) {
	return call[Job](ctx, c, http.MethodDelete, "compute/jobs/"+url.PathEscape(id), nil)
}

// Usage reports the cost of the last days: the caller's own, or everybody's for the hub's token.
func (c *Client) Usage(ctx context.Context, days int) (Usage, error) {
	return call[Usage](ctx, c, http.MethodGet, fmt.Sprintf("compute/usage?days=%d", days), nil)
}
