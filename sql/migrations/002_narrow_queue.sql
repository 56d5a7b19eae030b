-- Splits a task into its record and a narrow row that waits, and gives the store an identity.

DO $$
BEGIN
    IF EXISTS (SELECT FROM taskwell.lease WHERE expires_at > now()) AND EXISTS (
       SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'taskwell control')
    THEN
        RAISE 'a daemon of version 0.1.0 is using this database; stop all of them first';
    END IF;
END
$$;

-- Users' grants and views hang on these two, so they stay. The view only lets go of the old table.
CREATE OR REPLACE VIEW taskwell.tasks AS
SELECT c AS tenant, c AS id, t AS state, t AS result, t AS error_code, t AS error_message, c AS reason,
       c AS kind, c AS target, c AS order_id, NULL::jsonb AS labels, NULL::smallint AS priority,
       NULL::boolean AS cancel_requested, t AS request_id,
       m AS created_at, m AS started_at, m AS finished_at, m AS next_run_at, t AS draft
  FROM (SELECT NULL::text COLLATE "C" AS c, NULL::text AS t, NULL::timestamptz AS m) nothing;

DROP FUNCTION IF EXISTS
    taskwell.announce, taskwell.cancel, taskwell.census, taskwell.changes, taskwell.claim, taskwell.configure,
    taskwell.due, taskwell.due_time, taskwell.find, taskwell.fits, taskwell.heads, taskwell.horizon,
    taskwell.insert, taskwell.open_ticket, taskwell.page, taskwell.prune, taskwell.read, taskwell.reap,
    taskwell.release, taskwell.renew, taskwell.running, taskwell.save, taskwell.shelved, taskwell.shelves,
    taskwell.summary, taskwell.tagged, taskwell.ticket_lock;
DROP TYPE taskwell.shelf, taskwell.key, taskwell.sighting, taskwell.entry, taskwell.step, taskwell.demand;
DROP TABLE taskwell.lease;
ALTER TABLE taskwell.task RENAME TO format_1_task;
ALTER INDEX taskwell.task_pkey RENAME TO format_1_task_pkey;

CREATE TYPE taskwell.state AS ENUM ('Queued', 'Running', 'Unknown', 'Succeeded', 'Failed', 'Cancelled');
CREATE TYPE taskwell.relation AS ENUM ('retry', 'notice');

-- The record: written when a task is accepted and when something is learnt. A claim does not touch it, so a
-- task with a `due_at` and no row in the queue is Running, whatever its `state`: see the view `standing`.
--
-- Succeeding changes no indexed column, so PostgreSQL does it within the page. That is why `trouble` is indexed
-- and `state` is not.
CREATE TABLE taskwell.task (
    created_at       timestamptz NOT NULL,
    placed_at        timestamptz NOT NULL, -- when it was last inserted or parked; tells its runs apart
    started_at       timestamptz,          -- when it first got a slot
    finished_at      timestamptz,
    due_at           timestamptz,          -- in steady time, or by the wall clock if `by_wall`
    state            taskwell.state NOT NULL,
    fence            integer NOT NULL,     -- raised by every write but a cancel request
    runs             integer NOT NULL,     -- how often it has given up a slot
    rewinds          integer,              -- the last rewind that may have lost what it did
    rewinds_at_end   integer,              -- how many the store had had when it failed or was cancelled
    trouble          taskwell.state,       -- see trouble(); a generated column would cost each commit 6 percent
    relation         taskwell.relation,    -- to its parent
    priority         smallint NOT NULL,
    by_wall          boolean NOT NULL,
    doubtful         boolean NOT NULL,     -- it is Unknown if its worker vanishes
    cancel_requested boolean NOT NULL,
    id               text COLLATE "C" NOT NULL,
    tenant           text COLLATE "C" NOT NULL,
    kind             text COLLATE "C" NOT NULL,
    target           text COLLATE "C" NOT NULL, -- its supplier or command, else empty
    request_id       text,
    draft            text COMPRESSION lz4 NOT NULL, -- as submitted; json types would rewrite or refuse payloads
    progress         text,                          -- JSON that only the kind reads
    result           text COMPRESSION lz4,
    error_code       text,
    error_message    text,
    reason           text COLLATE "C",
    order_id         text COLLATE "C", -- its first 500 characters, which fit an index
    notify           text,
    labels           jsonb,
    parent           text COLLATE "C",
    announces        text COLLATE "C", -- the finished task that is its payload
    key              text,             -- only if it does not follow from the draft, or callbacks look for it
    traceparent      text,
    contradicted     boolean           -- by a callback, after it finished; else NULL
) WITH (fillfactor = 40); -- leaves room on the page for the finished version of each row

-- The queue. `stage` is 0 for a task that never had a slot, 1 for one that had, and 2 for one in doubt.
CREATE TABLE taskwell.later (
    due_at     timestamptz NOT NULL,
    created_at timestamptz NOT NULL,
    stage      smallint NOT NULL,
    priority   smallint NOT NULL,
    by_wall    boolean NOT NULL,
    tenant     text COLLATE "C" NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    target     text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    reason     text COLLATE "C"
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);

-- What is here is due, whatever a clock says. `due_at` is only its order.
CREATE TABLE taskwell.ready (
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(), -- by which a poll finds what is new
    LIKE taskwell.later
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);

-- One row for each worker that ever ran. That of a dead one stays, as proof for its daemon's marks.
CREATE TABLE taskwell.lease (
    id          bigint PRIMARY KEY,
    instance    text NOT NULL,     -- two daemons of one instance are never alive at once
    duration_us bigint NOT NULL,
    renewals    bigint NOT NULL,   -- others take it for dead if this stands still for the duration
    oldest_open bigint NOT NULL,   -- each commit that matters has at least this number, or is in `held`
    held        bigint[] NOT NULL,
    logged      bigint NOT NULL,   -- the log has what the commits below this number ended
    reaped      bigint NOT NULL DEFAULT 0, -- the highest commit that a takeover has cleared away
    renewed_in  text NOT NULL,     -- the store as it was at the last renewal: see whereabouts()
    proved_on   text,              -- the new timeline on which its daemon found all its commits
    ended_at    timestamptz
) WITH (fillfactor = 50);
CREATE INDEX lease_ended ON taskwell.lease (ended_at);

CREATE TYPE taskwell.opening AS (kind text, target text, doubtful boolean, progress text);

-- What a worker's commit took and what it ended, until a renewal finds that nothing depends on it any more.
-- Part 0 opens every commit, and lists its inserts. Each further part lists one claim.
CREATE TABLE taskwell.lease_commit (
    lease        bigint,
    number       bigint,
    made_at      timestamptz, -- NULL for a row that only keeps an unanswered commit from landing late
    part         smallint,
    ids          text[],
    tenants      text[],
    placed       timestamptz[], -- each task's `placed_at`; NULL if that is `made_at`
    openings     taskwell.opening[],
    left_ids     text[],        -- those that it may have parked or finished
    left_tenants text[],
    PRIMARY KEY (lease, number, part)
) WITH (toast_tuple_target = 8160, vacuum_truncate = off);
ALTER TABLE taskwell.lease_commit
    ALTER ids SET COMPRESSION lz4, ALTER tenants SET COMPRESSION lz4, ALTER placed SET COMPRESSION lz4,
    ALTER left_ids SET COMPRESSION lz4, ALTER left_tenants SET COMPRESSION lz4;

-- Every supplier, command and built-in kind that a daemon has had, and whom one has let use them.
CREATE TABLE taskwell.target (
    kind     text COLLATE "C",
    name     text COLLATE "C",
    doubtful boolean, -- its tasks must not be repeated blindly; NULL if no daemon has said
    paused   boolean NOT NULL DEFAULT false,
    PRIMARY KEY (kind, name)
);
CREATE INDEX target_paused ON taskwell.target (kind, name) WHERE paused;

CREATE TABLE taskwell.permission (
    tenant  text COLLATE "C",
    kind    text COLLATE "C",
    pattern text COLLATE "C",
    PRIMARY KEY (tenant, kind, pattern)
);

-- Its one row says where the store belongs, and what has happened to it.
CREATE TABLE taskwell.store (
    one            boolean PRIMARY KEY DEFAULT true CONSTRAINT store_has_one_row CHECK (one),
    place          text, -- see place(); NULL until the migration has installed that function
    task_table     oid,
    timeline       text,
    unproven_since timestamptz, -- a new timeline waits for proof that nothing was lost
    rewinds        integer NOT NULL DEFAULT 0,
    rewound_by     text,        -- set until the open tasks are held
    gained_us      bigint NOT NULL DEFAULT 0, -- all the steps forward of its clock; steady time leaves both out
    lost_us        bigint NOT NULL DEFAULT 0, -- all the steps back
    roster         integer NOT NULL DEFAULT 1 -- raised by each pause, resume and new permission
);
INSERT INTO taskwell.store DEFAULT VALUES;

-- What the functions take, an array at a time. Results name their row by its `n`.
CREATE TYPE taskwell.key AS (n integer, id text, tenant text);
CREATE TYPE taskwell.sighting AS (id text, tenant text, fence integer, cancel_requested boolean);
CREATE TYPE taskwell.probe AS (n integer, id text, tenant text, draft text, parent text, brief boolean);
CREATE TYPE taskwell.new_task AS (
    id text, tenant text, kind text, target text, state text, draft text, request_id text, priority smallint,
    run_at timestamptz, delay_us bigint, order_id text, notify text, labels text,
    relation text, parent text, announces text, key text, progress text, reason text, rewinds integer,
    traceparent text);
CREATE TYPE taskwell.step AS (
    n integer, id text, tenant text, placed_at timestamptz, fence integer, state text, started_at timestamptz,
    progress text, result text, error_code text, error_message text, reason text, doubtful boolean,
    delay_us bigint, key text);
CREATE TYPE taskwell.saved AS (
    n integer, head timestamptz, state text, fence integer, runs integer, cancel_requested boolean,
    placed_at timestamptz, finished_at timestamptz, next_run_at timestamptz);
CREATE TYPE taskwell.place AS (
    due_at timestamptz, created_at timestamptz, stage smallint, priority smallint, by_wall boolean, tenant text,
    kind text, target text, id text, reason text, is_due boolean);
CREATE TYPE taskwell.demand AS (
    n integer, tenant text, kind text, target text, stage smallint, priority smallint, since timestamptz,
    wanted integer, newest boolean, stray boolean, doubtful boolean, opening text);
CREATE TYPE taskwell.mark AS (
    lease bigint, commit bigint, renewal bigint, rewinds integer, synchronous boolean, complete boolean);

-- The tasks move over a range of pages at a time, so that progress can be shown.
DO $$
DECLARE
    pages CONSTANT bigint := pg_relation_size('taskwell.format_1_task') / current_setting('block_size')::bigint;
    stride CONSTANT bigint := 25000;
BEGIN
    FOR page IN 0 .. pages - 1 BY stride LOOP
        INSERT INTO taskwell.task (
            created_at, placed_at, started_at, finished_at, due_at, state, fence, runs, rewinds_at_end, trouble,
            relation,
            priority, by_wall, doubtful, cancel_requested, id, tenant, kind, target, request_id, draft, progress,
            result, error_code, error_message, reason, order_id, notify, labels, parent, announces, key)
        SELECT t.created_at, now(), t.started_at, t.finished_at,
               CASE WHEN was.running THEN t.created_at ELSE t.due_at END,
               was.state, t.fence + 1, t.starts, CASE WHEN was.state IN ('Failed', 'Cancelled') THEN 0 END,
               CASE WHEN was.state IN ('Unknown', 'Failed', 'Cancelled') OR was.running OR t.reason IS NOT NULL
                    THEN was.state END,
               CASE WHEN kin.parent IS NULL THEN NULL WHEN t.id LIKE '%~retry' THEN 'retry'
                    ELSE 'notice' END::taskwell.relation,
               t.priority, t.starts = 0 AND t.due_at IS NOT NULL, was.state = 'Unknown', t.cancel_requested,
               t.id, t.tenant, lane.kind, lane.target, t.request_id, t.draft,
               CASE WHEN was.state = 'Succeeded' AND lane.kind = 'deliver' AND t.order_id IS NOT NULL
                         AND t.progress !~ '"action":"resolve","started_at":"[^"]*","reason":"confirm"'
                    THEN '{"confirmed_by":"*",' || substr(t.progress, 2)
                    WHEN t.progress IS NOT NULL OR lane.target = '' THEN t.progress
                    -- Format 1 did not write down a first action, so one that had started may have begun it.
                    WHEN t.started_at IS NULL OR (was.state = 'Failed' AND t.starts <= 1)
                    THEN nullif(heir.progress, '{}')::text
                    WHEN lane.kind = 'command'
                    THEN jsonb_build_object('running_since', was.began, 'idempotent', NOT t.doubtful)::text
                    ELSE (jsonb_build_object('first_intent', was.began, 'rounds', 1, 'round_sends', 1,
                                             'round_began', was.began, 'call_began', was.began,
                                             'webhook', t.order_id IS NULL) || heir.progress)::text END,
               t.result, t.error_code, t.error_message,
               CASE WHEN was.running THEN 'interrupted' ELSE t.reason END,
               t.order_id, t.notify, t.labels, kin.parent,
               CASE WHEN t.id LIKE '%~notify%' THEN split_part(t.id, '~notify', 1) END,
               CASE WHEN t.inherited_key IS NOT NULL THEN left(t.inherited_key, 32)
                    WHEN t.id LIKE '%~notify%'
                    THEN left(encode(sha256(convert_to(t.tenant, 'UTF8') || decode('00', 'hex')
                                            || convert_to(t.id, 'UTF8') || decode('00', 'hex')
                                            || convert_to(lane.target, 'UTF8') || decode('00', 'hex')), 'hex'), 32)
               END
          FROM taskwell.format_1_task t,
               LATERAL (SELECT split_part(t.lane, '/', 1) AS kind, split_part(t.lane, '/', 2) AS target) lane,
               LATERAL (SELECT coalesce(nullif(substr(t.inherited_key, 33), ''), '{}')::jsonb - 'permit'
                        AS progress) heir,
               LATERAL (SELECT t.detour IS NULL AND t.finished_at IS NULL AS running,
                               (extract(epoch FROM t.started_at) * 1000000)::bigint AS began,
                               CASE WHEN t.detour = 'Queued' AND t.starts = 0 AND t.inherited_key LIKE '%"doubts"%'
                                    THEN 'Unknown'
                                    WHEN t.detour IS NOT NULL THEN t.detour::text
                                    WHEN t.finished_at IS NOT NULL THEN 'Succeeded'
                                    WHEN t.doubtful THEN 'Unknown' ELSE 'Queued' END::taskwell.state AS state) was,
               -- Retention may have taken the parent, and its id may be in use again.
               LATERAL (SELECT CASE WHEN t.id LIKE '%~%' THEN (
                                   SELECT p.id FROM taskwell.format_1_task p
                                    WHERE p.id = regexp_replace(t.id, '~[a-z]+$', '') AND p.tenant = t.tenant
                                      AND p.created_at <= t.created_at) END AS parent OFFSET 0) kin
         WHERE t.ctid >= format('(%s,0)', page)::tid AND t.ctid < format('(%s,0)', page + stride)::tid;
        IF pages > stride THEN
            RAISE INFO 'moved % percent of the tasks', least(100, 100 * (page + stride) / pages);
        END IF;
    END LOOP;
    IF pages > stride THEN
        RAISE INFO 'building the indexes';
    END IF;
END
$$;

-- A worker's first poll finds those that are due.
INSERT INTO taskwell.later
SELECT due_at, created_at, CASE WHEN state = 'Unknown' THEN 2 ELSE least(runs, 1) END, priority, by_wall,
       tenant, kind, target, id, reason
  FROM taskwell.task WHERE due_at IS NOT NULL;

INSERT INTO taskwell.target (kind, name)
SELECT split_part(name, '/', 1), split_part(name, '/', 2) FROM taskwell.lane;
INSERT INTO taskwell.permission
SELECT DISTINCT t.tenant, t.kind, t.target
  FROM taskwell.task t JOIN taskwell.target known ON known.kind = t.kind AND known.name = t.target
 WHERE t.finished_at IS NULL AND (t.request_id IS NOT NULL OR t.runs > 0 OR t.target <> '');

DROP TABLE taskwell.format_1_task, taskwell.lane;
DROP TYPE taskwell.detour;

SET LOCAL maintenance_work_mem = '256MB';
ALTER TABLE taskwell.task
    ADD PRIMARY KEY (id, tenant),
    ADD CONSTRAINT task_is_finished_when_terminal CHECK ((finished_at IS NOT NULL) = (state >= 'Succeeded')),
    ADD CONSTRAINT task_is_due_only_while_it_waits
        CHECK (state = 'Unknown' OR (due_at IS NOT NULL) = (state = 'Queued'));

-- Only a query that spells this collation can use these three. Otherwise a plan cached while the table was
-- small might find a task by its tenant here, and stay that way when it is large.
CREATE INDEX task_listed ON taskwell.task (tenant COLLATE "POSIX", created_at);
CREATE INDEX task_by_lane ON taskwell.task (kind COLLATE "POSIX", target COLLATE "POSIX", tenant COLLATE "POSIX", created_at);
CREATE INDEX task_troubled ON taskwell.task (tenant COLLATE "POSIX", trouble, created_at, reason)
    WHERE trouble IS NOT NULL;
CREATE INDEX task_ordered ON taskwell.task (order_id) WHERE order_id IS NOT NULL;
CREATE INDEX task_keyed ON taskwell.task (key COLLATE "C") WHERE key IS NOT NULL AND announces IS NULL;
CREATE INDEX task_labelled ON taskwell.task USING gin (labels jsonb_path_ops) WHERE labels IS NOT NULL;

ALTER TABLE taskwell.later ADD PRIMARY KEY (by_wall, due_at, tenant, id);
ALTER TABLE taskwell.ready ADD PRIMARY KEY (tenant, kind, target, stage, priority, due_at, id);
CREATE INDEX ready_arrived ON taskwell.ready (xid);

-- Statistics of an empty table would only mislead.
DO $$ BEGIN IF EXISTS (SELECT FROM taskwell.task) THEN ANALYZE taskwell.task; END IF; END $$;
