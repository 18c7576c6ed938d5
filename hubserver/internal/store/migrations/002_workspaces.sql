-- +goose Up
-- How the last save of each workspace went. The files are in the data folder.
CREATE TABLE workspaces (
  name     TEXT PRIMARY KEY,
  sandbox  TEXT NOT NULL,
  saved_at INTEGER NOT NULL,
  unsaved  TEXT NOT NULL
) STRICT;
