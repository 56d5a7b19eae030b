-- More ways to look for tasks, and actions on many at once.

DROP FUNCTION IF EXISTS taskwell.find, taskwell.find_queued, taskwell.list, taskwell.summary;

-- NULL matches anything. A `target` comes with its `target_kind`. `served` lists the lanes that the caller has
-- settings for, as "tenant/kind/target". The last three are the cursor: the last task of the page before.
CREATE TYPE taskwell.filter AS (
    tenant text, state taskwell.state, kind text, target_kind text, target text, order_id text, reason text,
    labels jsonb, since timestamptz, finished_since timestamptz, needs_person boolean, served text[], after text,
    parent text, account text, cursor_at timestamptz, cursor_id text, cursor_tenant text);
CREATE TYPE taskwell.match AS (id text COLLATE "C", created_at timestamptz);

-- The index of labels gives its tasks in no order. So it also knows four periods in which each was created, by their
-- middles: see find_labelled(). These two functions must never change, since the index holds their results.
CREATE FUNCTION taskwell.period_key(length interval, moment timestamptz)
RETURNS interval LANGUAGE sql IMMUTABLE AS $$
    SELECT date_bin(length, moment, 'epoch') - timestamptz 'epoch' + length / 2
$$;
CREATE FUNCTION taskwell.period_keys(moment timestamptz)
RETURNS interval[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY[taskwell.period_key('4 s', moment), taskwell.period_key('2 min', moment),
                 taskwell.period_key('1 h', moment), taskwell.period_key('48 h', moment)]
$$;

SET LOCAL maintenance_work_mem = '256MB';
DROP INDEX taskwell.task_labelled, taskwell.task_troubled;
-- Each period's search reads the whole list of entries that are not sorted in yet, so that is kept short.
CREATE INDEX task_labelled ON taskwell.task USING gin (labels jsonb_path_ops, taskwell.period_keys(created_at))
  WITH (gin_pending_list_limit = 64) WHERE labels IS NOT NULL;
-- With the lane, summary() needs only the index.
CREATE INDEX task_troubled ON taskwell.task
    (tenant COLLATE "POSIX", trouble, created_at, reason, kind COLLATE "POSIX", target COLLATE "POSIX")
 WHERE trouble IS NOT NULL;

-- An index on `finished_at` would make every finish write to all the indexes. So a task is found by when it was
-- created, which for most is just before it finished. For the others this says in which second to look.
CREATE TABLE taskwell.late_finish (
    finished_in timestamptz NOT NULL, -- a minute
    created_in  timestamptz NOT NULL, -- a second
    tenant      text COLLATE "C" NOT NULL
);
INSERT INTO taskwell.late_finish
SELECT DISTINCT date_trunc('minute', finished_at, 'UTC'), date_trunc('second', created_at, 'UTC'), tenant
  FROM taskwell.task WHERE finished_at > created_at + interval '5 s';
CREATE INDEX late_finish_when ON taskwell.late_finish (finished_in, tenant, created_in);

-- An action on many tasks. It is planned, then started, and a worker holds it for one batch of tasks at a time.
CREATE TABLE taskwell.bulk (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant     text COLLATE "C", -- NULL for all
    action     text NOT NULL,
    force      boolean NOT NULL,
    named      boolean NOT NULL, -- its tasks were given by id
    actor      text NOT NULL,
    note       text,
    scope      text NOT NULL,    -- for people
    state      text NOT NULL CONSTRAINT bulk_state CHECK (state IN ('planned', 'running', 'stopped', 'done')),
    total      integer NOT NULL DEFAULT 0,
    next       text,             -- the cursor of the matches that did not fit
    rewinds    integer NOT NULL, -- of the store, when it was planned
    created_at timestamptz NOT NULL DEFAULT now(),
    kept_until timestamptz NOT NULL,
    holder     bigint,           -- a lease
    held_until timestamptz
);
CREATE INDEX bulk_running ON taskwell.bulk (id) WHERE state = 'running';
CREATE INDEX bulk_kept ON taskwell.bulk (kept_until);

CREATE TABLE taskwell.bulk_task (
    bulk         bigint NOT NULL,
    attempt      bigint,          -- of a delivery: its latest send or resolve at the time of the plan
    created_at   timestamptz,     -- tells it from a later task with its id; NULL if there was no such task
    postponed_at timestamptz,     -- when it was first found Running
    n            integer NOT NULL, -- its turn
    fence        integer,          -- the task's, at the time of the plan
    runs         integer,          -- the task's, when a worker took it; NULL if it is gone
    taken        boolean NOT NULL DEFAULT false, -- by a worker that has not said what came of it
    repeated     boolean NOT NULL DEFAULT false, -- it was taken again after that
    id           text COLLATE "C" NOT NULL,
    tenant       text COLLATE "C" NOT NULL,
    outcome      text NOT NULL,
    code         text,
    detail       text,
    PRIMARY KEY (bulk, n)
);
CREATE INDEX bulk_task_pending ON taskwell.bulk_task (bulk, (postponed_at IS NOT NULL), n) WHERE outcome = 'pending';

-- The answer to one task's request. The code is NULL if it was granted.
CREATE TYPE taskwell.bulk_answer AS (n integer, code text, detail text);
