-- Lets users' own workers take jobs, under leases that live here.

-- The jobs that are Running. As after a claim, the record is left alone.
CREATE TABLE taskwell.held (
    token     bigint NOT NULL,      -- of the take
    lease_us  bigint NOT NULL,
    ends_us   bigint NOT NULL,      -- in lease time
    taken_at  timestamptz NOT NULL,
    placed_at timestamptz NOT NULL, -- these two as the record has them
    fence     integer NOT NULL,
    known     boolean NOT NULL,     -- its worker may know of it by other means than the take's first reply
    id        text COLLATE "C" NOT NULL,
    tenant    text COLLATE "C" NOT NULL,
    queue     text COLLATE "C" NOT NULL,
    take      text COLLATE "C",     -- the take's id with its worker's name, if it had an id
    worker    text COLLATE "C",
    run       text NOT NULL,        -- JSON members that only the kind reads
    progress  text,                 -- as its worker reported it
    request_id text,                -- as the record has it, for the log
    PRIMARY KEY (id, tenant)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);
CREATE INDEX held_ending ON taskwell.held (ends_us);
CREATE INDEX held_taken ON taskwell.held (take) WHERE take IS NOT NULL;

-- Lease time runs only while some daemon is there to tick it.
CREATE TABLE taskwell.lease_clock (
    one        boolean PRIMARY KEY DEFAULT true CONSTRAINT lease_clock_has_one_row CHECK (one),
    elapsed_us bigint NOT NULL DEFAULT 0,
    ticked_at  timestamptz NOT NULL DEFAULT now() -- in steady time
);
INSERT INTO taskwell.lease_clock DEFAULT VALUES;

-- Of the requests that wait under one take's id, the latest. The others' callers have given up.
CREATE TABLE taskwell.waiting_take (
    take   text COLLATE "C",
    tenant text COLLATE "C",
    queue  text COLLATE "C",
    token  bigint NOT NULL,
    since  timestamptz NOT NULL,
    PRIMARY KEY (take, tenant, queue)
) WITH (vacuum_truncate = off);

-- The workers that have asked for jobs lately.
CREATE TABLE taskwell.taker (
    tenant  text COLLATE "C",
    queue   text COLLATE "C",
    name    text COLLATE "C",
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (tenant, queue, name)
) WITH (fillfactor = 50, vacuum_truncate = off);

CREATE TABLE taskwell.paused_queue (
    tenant text COLLATE "C",
    name   text COLLATE "C",
    PRIMARY KEY (tenant, name)
);

-- Jobs from SQL whose drafts no daemon has read yet.
CREATE TABLE taskwell.unchecked (
    id     text COLLATE "C",
    tenant text COLLATE "C",
    PRIMARY KEY (id, tenant)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);

CREATE TYPE taskwell.take AS (
    n integer, tenant text, queue text, id text, try text, waits boolean,
    token bigint, wanted integer, lease_us bigint, worker text, run text, looks_far boolean);
CREATE TYPE taskwell.job_level AS (n integer, stage smallint, priority smallint, head timestamptz);
CREATE TYPE taskwell.job_move AS (
    n integer, id text, tenant text, fence integer, move text, token bigint, progress text, lease_us bigint,
    worker text, run text);
CREATE TYPE taskwell.job_success AS (
    n integer, id text, tenant text, queue text, token bigint, result text, progress text);
CREATE TYPE taskwell.unsent AS (tenant text, token bigint, id text);
