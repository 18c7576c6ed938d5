-- +goose Up
-- The panel's failures, found without reading jobs' outputs.
CREATE INDEX ends_by_cause ON sandboxes (reason ->> 'cause', ended_at)
  WHERE state = 'ended' AND (use ->> 'kind' IS NOT 'job' OR reason ->> 'cause' != 'exited');

-- A pruned sandbox has null for its reason and its profile, and keeps what it cost.
CREATE INDEX unpruned_ends ON sandboxes (ended_at) WHERE state = 'ended' AND reason != 'null';
