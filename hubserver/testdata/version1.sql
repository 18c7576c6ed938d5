-- A hub's database in format 1, as of 2000-01-01 00:03 UTC. Never edit this file:
-- if a hub cannot open it, the hub is wrong. A later format gets a file of its own.
BEGIN TRANSACTION;
CREATE TABLE admin_sessions (
  cookie_hash BLOB PRIMARY KEY,
  name        TEXT NOT NULL,
  by_key      INTEGER NOT NULL,
  expires_at  INTEGER NOT NULL
) STRICT;
INSERT INTO "admin_sessions" VALUES(X'66D93DFE2DDA2B02BBA1399B8B2BAFE214B7F29E04B4CDD00A9DC4480FFDC8A7','ada',1,946771260000);
CREATE TABLE audit (
  sequence INTEGER PRIMARY KEY,
  at       INTEGER NOT NULL,
  actor    TEXT NOT NULL,
  address  TEXT NOT NULL,
  action   TEXT NOT NULL,
  target   TEXT NOT NULL,
  detail   TEXT NOT NULL
) STRICT;
INSERT INTO "audit" VALUES(1,946684800000,'api','127.0.0.1','put profile','lab','version 07d9c5737d28');
INSERT INTO "audit" VALUES(2,946684800000,'api','127.0.0.1','put workshop','intro','{"key":null,"profiles":["lab"],"seats":30,"opensAt":null,"closesAt":"2000-01-03T00:00:00Z"}');
INSERT INTO "audit" VALUES(3,946684860000,'admin ada','127.0.0.1','log in','ada','');
INSERT INTO "audit" VALUES(4,946684860000,'api','127.0.0.1','create token','grace','token irolymgeq5xt, groups ["staff"]');
INSERT INTO "audit" VALUES(5,946684860000,'grace','127.0.0.1','put notebook','report','profile from none to lab; workspace from false to true');
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2000-01-01 00:00:00');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2000-01-01 00:00:00');
CREATE TABLE hub (
  id     TEXT NOT NULL,
  secret BLOB NOT NULL
) STRICT;
INSERT INTO "hub" VALUES('e45ecd85',X'4FD1606EF3F82A2647D997DD471E794A829E0FCE2CF5E34CF12EDD1C2E63E4E8');
CREATE TABLE jobs (
  id       TEXT PRIMARY KEY,
  user     TEXT NOT NULL,
  ended_at INTEGER NOT NULL,
  job      TEXT NOT NULL,
  payload  TEXT NOT NULL
) STRICT;
INSERT INTO "jobs" VALUES('job-08d19d781764','grace',946684920000,'{"id":"job-08d19d781764","user":"grace","profile":"lab","state":"ended","sandbox":"46d4eddcb2e2","createdAt":"2000-01-01T00:01:00Z","endedAt":"2000-01-01T00:02:00Z","exitCode":3,"output":"last words\n","reason":{"cause":"exited","detail":"Its command exited with code 3.","exitCode":3}}','{}');
CREATE TABLE notebooks (
  id     TEXT PRIMARY KEY,
  record TEXT NOT NULL
) STRICT;
INSERT INTO "notebooks" VALUES('report','{"id":"report","owner":"grace","profile":"lab","entitlement":{"groups":["staff"]},"workspace":"TJDUQHC6OGZCHMNRTWXZPV6BCZ"}');
CREATE TABLE profiles (
  name TEXT PRIMARY KEY,
  spec TEXT NOT NULL
) STRICT;
INSERT INTO "profiles" VALUES('lab','{"cpu":"2","cpuReserve":null,"memory":"512Mi","disk":null,"pids":null,"gpu":null,"gpuType":null,"image":null,"env":{"TZ":"UTC"},"workDir":null,"app":{"command":["app"],"port":null,"readyPath":null,"startPath":null,"stripPrefix":null},"idleTimeout":7200,"maxRuntime":null,"maxLifetime":null,"egress":["*.example.org:443"],"allowedGroups":null,"spot":null,"runtimeClass":null,"warmPoolSize":null,"shared":null,"hidden":null}');
CREATE TABLE queries (
  sequence INTEGER PRIMARY KEY,
  at       INTEGER NOT NULL,
  user     TEXT NOT NULL,
  notebook TEXT NOT NULL,
  record   TEXT NOT NULL
) STRICT;
INSERT INTO "queries" VALUES(1,946684900000,'grace','report','{"id":"k3vq7zd2mx4a6bne","at":"2000-01-01T00:01:40Z","user":"grace","notebook":"report","cell":"c1","statement":"SELECT 42","duration":0.25,"rowCount":1,"truncated":false,"error":null}');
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
INSERT INTO "sandboxes" VALUES(1,'676c662bd855','guest-9bacec139c45','intro','lab','{"cpu":"2","cpuReserve":null,"memory":"512Mi","disk":null,"pids":null,"gpu":null,"gpuType":null,"image":null,"env":{"TZ":"UTC"},"workDir":null,"app":{"command":["app"],"port":null,"readyPath":null,"startPath":null,"stripPrefix":null},"idleTimeout":7200,"maxRuntime":null,"maxLifetime":null,"egress":["*.example.org:443"],"allowedGroups":null,"spot":null,"runtimeClass":null,"warmPoolSize":null,"shared":null,"hidden":null}','','running','null',946684800000,946684800000,946684800000,0,'{}','07d9c5737d28',0.0825,946684800000,0);
INSERT INTO "sandboxes" VALUES(2,'515333d5b1fd','guest-743ad2353773','intro','lab','{"cpu":"2","cpuReserve":null,"memory":"512Mi","disk":null,"pids":null,"gpu":null,"gpuType":null,"image":null,"env":{"TZ":"UTC"},"workDir":null,"app":{"command":["app"],"port":null,"readyPath":null,"startPath":null,"stripPrefix":null},"idleTimeout":7200,"maxRuntime":null,"maxLifetime":null,"egress":["*.example.org:443"],"allowedGroups":null,"spot":null,"runtimeClass":null,"warmPoolSize":null,"shared":null,"hidden":null}','','ended','{"cause":"seat-deleted","detail":"Its owner logged out."}',946684800000,946684800000,946684800000,946684860000,'{}','07d9c5737d28',0.0825,946684800000,0);
INSERT INTO "sandboxes" VALUES(3,'46d4eddcb2e2','job-08d19d781764','','lab','{"cpu":"2","cpuReserve":null,"memory":"512Mi","disk":null,"pids":null,"gpu":null,"gpuType":null,"image":null,"env":{"TZ":"UTC"},"workDir":null,"app":{"command":["app"],"port":null,"readyPath":null,"startPath":null,"stripPrefix":null},"idleTimeout":7200,"maxRuntime":null,"maxLifetime":null,"egress":["*.example.org:443"],"allowedGroups":null,"spot":null,"runtimeClass":null,"warmPoolSize":null,"shared":null,"hidden":null}','','ended','{"cause":"exited","detail":"Its command exited with code 3.","exitCode":3,"output":"last words\n"}',946684860000,946684860000,946684860000,946684920000,'{"kind":"job","user":"grace","command":["sh","-c","until [ -e .job/ready ]; do sleep 0.05; done; export PYTHONUNBUFFERED=1; [ -z \"$SANDHUB_ENVIRONMENT\" ] || PATH=$SANDHUB_ENVIRONMENT/bin:$PATH; exec \"$@\" \u003c.job/inputs.json","job","true"],"limit":120000000000}','07d9c5737d28',0.0825,946684860000,0);
CREATE TABLE seats (
  name        TEXT PRIMARY KEY,
  workshop    TEXT NOT NULL,
  cookie_hash BLOB NOT NULL UNIQUE,
  created_at  INTEGER NOT NULL,
  identity    TEXT NOT NULL
) STRICT;
INSERT INTO "seats" VALUES('guest-9bacec139c45','intro',X'57E1FB7E37D6FA07AEE5C36B4FE38C5C46AAC94D33F038077FFDA054ECD7A7F9',946684800000,'{}');
CREATE TABLE tokens (
  id          TEXT PRIMARY KEY,
  secret_hash BLOB NOT NULL UNIQUE,
  spec        TEXT NOT NULL,
  created_at  INTEGER NOT NULL
) STRICT;
INSERT INTO "tokens" VALUES('irolymgeq5xt',X'745926D7ED253FCAE2BA0D431D1C832FF1A0E2A47D10102EA55BFE54BB74DE79','{"user":"grace","groups":["staff"]}',946684860000);
CREATE TABLE workshops (
  name TEXT PRIMARY KEY,
  spec TEXT NOT NULL
) STRICT;
INSERT INTO "workshops" VALUES('intro','{"key":"test-key","profiles":["lab"],"seats":30,"opensAt":null,"closesAt":"2000-01-03T00:00:00Z"}');
CREATE INDEX sandboxes_by_owner ON sandboxes (owner, sequence);
CREATE INDEX live_sandboxes ON sandboxes (sequence) WHERE state != 'ended';
CREATE INDEX jobs_by_user ON jobs (user);
CREATE INDEX jobs_by_end ON jobs (ended_at);
CREATE INDEX queries_by_time ON queries (at);
CREATE INDEX queries_by_user ON queries (user);
CREATE INDEX queries_by_notebook ON queries (notebook);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',2);
COMMIT;
