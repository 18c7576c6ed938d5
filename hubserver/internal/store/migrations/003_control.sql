-- +goose Up
-- Workshops that take no new seats.
CREATE TABLE workshop_locks (name TEXT PRIMARY KEY) STRICT;

-- What is left of an admin's order to restart all that have drifted.
CREATE TABLE ordered_restarts (
  sandbox TEXT PRIMARY KEY,
  actor   TEXT NOT NULL,
  address TEXT NOT NULL
) STRICT;

-- Of earlier seats nothing is known, so they count as used.
ALTER TABLE seats ADD COLUMN used INTEGER NOT NULL DEFAULT 1;
