-- +goose Up
CREATE TABLE hub (
  id     TEXT NOT NULL,
  secret BLOB NOT NULL
) STRICT;
INSERT INTO hub VALUES (lower(hex(randomblob(4))), randomblob(32));

-- Definitions are the API's JSON.
CREATE TABLE profiles (
  name TEXT PRIMARY KEY,
  spec TEXT NOT NULL
) STRICT;

CREATE TABLE workshops (
  name TEXT PRIMARY KEY,
  spec TEXT NOT NULL
) STRICT;

-- Times are Unix milliseconds, and 0 is "not yet".
CREATE TABLE seats (
  name        TEXT PRIMARY KEY,
  workshop    TEXT NOT NULL,
  cookie_hash BLOB NOT NULL UNIQUE,
  created_at  INTEGER NOT NULL,
  identity    TEXT NOT NULL
) STRICT;

-- A sandbox with no workshop and no user is in the warm pool.
CREATE TABLE sandboxes (
  sequence     INTEGER PRIMARY KEY,
  id           TEXT NOT NULL UNIQUE,
  owner        TEXT NOT NULL,
  workshop     TEXT NOT NULL,
  profile      TEXT NOT NULL,
  profile_spec TEXT NOT NULL,
  image_id     TEXT NOT NULL,
  state        TEXT NOT NULL,
  reason       TEXT NOT NULL,
  created_at   INTEGER NOT NULL,
  started_at   INTEGER NOT NULL,
  active_at    INTEGER NOT NULL,
  ended_at     INTEGER NOT NULL,
  use          TEXT NOT NULL,

  -- What it costs.
  version       TEXT NOT NULL,
  cost_per_hour REAL NOT NULL,
  reserved_at   INTEGER NOT NULL,
  claimed_at    INTEGER NOT NULL
) STRICT;
CREATE INDEX sandboxes_by_owner ON sandboxes (owner, sequence);
CREATE INDEX live_sandboxes ON sandboxes (sequence) WHERE state != 'ended';

CREATE TABLE admin_sessions (
  cookie_hash BLOB PRIMARY KEY,
  name        TEXT NOT NULL,
  by_key      INTEGER NOT NULL,
  expires_at  INTEGER NOT NULL
) STRICT;

CREATE TABLE audit (
  sequence INTEGER PRIMARY KEY,
  at       INTEGER NOT NULL,
  actor    TEXT NOT NULL,
  address  TEXT NOT NULL,
  action   TEXT NOT NULL,
  target   TEXT NOT NULL,
  detail   TEXT NOT NULL
) STRICT;

CREATE TABLE tokens (
  id          TEXT PRIMARY KEY,
  secret_hash BLOB NOT NULL UNIQUE,
  spec        TEXT NOT NULL,
  created_at  INTEGER NOT NULL
) STRICT;

CREATE TABLE notebooks (
  id     TEXT PRIMARY KEY,
  record TEXT NOT NULL
) STRICT;

-- A job's sandbox has its id as the owner. The payload is emptied at the end.
CREATE TABLE jobs (
  id       TEXT PRIMARY KEY,
  user     TEXT NOT NULL,
  ended_at INTEGER NOT NULL,
  job      TEXT NOT NULL,
  payload  TEXT NOT NULL
) STRICT;
CREATE INDEX jobs_by_user ON jobs (user);
CREATE INDEX jobs_by_end ON jobs (ended_at);

CREATE TABLE queries (
  sequence INTEGER PRIMARY KEY,
  at       INTEGER NOT NULL,
  user     TEXT NOT NULL,
  notebook TEXT NOT NULL,
  record   TEXT NOT NULL
) STRICT;
CREATE INDEX queries_by_time ON queries (at);
CREATE INDEX queries_by_user ON queries (user);
CREATE INDEX queries_by_notebook ON queries (notebook);
