-- A task that goes well is Running and then Succeeded. Any other state is a detour.
CREATE TYPE taskwell.detour AS ENUM ('Queued', 'Unknown', 'Failed', 'Cancelled');

-- Succeeding changes no indexed column, so PostgreSQL can do it within the page and touch no index.
-- That is why the state is derived (see the view) and why a finished task keeps its owner and ticket.
-- The daemon reads rows by position: add columns at the end.
CREATE TABLE taskwell.task (
    created_at       timestamptz NOT NULL,
    started_at       timestamptz,      -- when it first got a slot
    finished_at      timestamptz,      -- set exactly when the state is terminal
    due_at           timestamptz,      -- set exactly when it waits to be claimed
    owner            bigint,           -- the lease that holds it, or last did
    ticket           bigint,           -- that lease's commit which took it
    fence            integer NOT NULL, -- raised by every write but a cancel request
    starts           integer NOT NULL, -- how often it got a slot
    detour           taskwell.detour,
    priority         smallint NOT NULL,
    doubtful         boolean NOT NULL, -- while Running: it is Unknown if its owner vanishes
    cancel_requested boolean NOT NULL,
    id               text COLLATE "C" NOT NULL,
    tenant           text COLLATE "C" NOT NULL,
    lane             text COLLATE "C" NOT NULL, -- the kind, then '/' and the supplier or command if it has one
    request_id       text,
    draft            text COMPRESSION lz4 NOT NULL, -- as submitted; json types would rewrite or refuse payloads
    progress         text,                      -- JSON that only the kind reads
    inherited_key    text,
    result           text COMPRESSION lz4,
    error_code       text,
    error_message    text,
    reason           text COLLATE "C",
    order_id         text COLLATE "C",          -- its first 500 characters, which fit an index
    notify           text,
    labels           jsonb,
    PRIMARY KEY (id, tenant)
) WITH (fillfactor = 40); -- leaves room on the page for the finished version of each row

CREATE INDEX task_due ON taskwell.task (lane, priority, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX task_taken ON taskwell.task (owner, ticket) WHERE owner IS NOT NULL;
-- The next two hold the shelves: see shelves(). Only a query that spells this collation and this predicate can
-- use them. Otherwise a plan cached while the table was small might find a task by its tenant or state here, and
-- stay that way when it is large. With the included columns, counting needs only the index.
CREATE INDEX task_listed ON taskwell.task (tenant COLLATE "POSIX", lane COLLATE "POSIX", created_at)
    WHERE num_nulls(detour) = 1;
CREATE INDEX task_detoured
    ON taskwell.task (tenant COLLATE "POSIX", detour, lane, coalesce(reason, ''), (due_at IS NULL), created_at)
    INCLUDE (reason, due_at) WHERE detour IS NOT NULL;
CREATE INDEX task_ordered ON taskwell.task (order_id) WHERE order_id IS NOT NULL;
CREATE INDEX task_labelled ON taskwell.task USING gin (labels jsonb_path_ops) WHERE labels IS NOT NULL;

CREATE TYPE taskwell.shelf AS (
    tenant text COLLATE "POSIX", detour taskwell.detour, lane text COLLATE "C", reason text COLLATE "C",
    undue boolean);

-- One row for each worker. It numbers the commits in which it takes tasks: those are its tickets.
-- Every task that it still runs has a ticket that is in `held` or not below `floor`.
CREATE TABLE taskwell.lease (
    id         bigint PRIMARY KEY,
    home       text NOT NULL, -- two daemons with one home are never alive at once
    expires_at timestamptz NOT NULL,
    floor      bigint NOT NULL,
    held       bigint[] NOT NULL
);

-- Every lane that some worker has had settings for. Tasks of such a lane wait for those settings to come back,
-- while a draft from SQL that names any other is a mistake.
CREATE TABLE taskwell.lane (
    name text COLLATE "C" PRIMARY KEY
);

-- What workers pass to the functions, an array at a time. Results name their row by its `n`.
CREATE TYPE taskwell.key AS (n integer, id text, tenant text);
CREATE TYPE taskwell.sighting AS (id text, tenant text, fence integer, cancel_requested boolean);
CREATE TYPE taskwell.entry AS (
    n integer, id text, tenant text, draft text, probe boolean, brief boolean, runs boolean, doubtful boolean,
    lane text, request_id text, priority smallint, run_at timestamptz, delay_us bigint, order_id text,
    notify text, labels text, inherited_key text);
CREATE TYPE taskwell.step AS (
    n integer, id text, tenant text, created_at timestamptz, fence integer, detour text, ends boolean,
    doubtful boolean, delay_us bigint, progress text, result text, error_code text, error_message text,
    reason text);
CREATE TYPE taskwell.demand AS (
    n integer, lane text, wanted integer, lowest smallint, known smallint, since timestamptz, doubtful boolean);
