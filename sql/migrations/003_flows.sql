-- Lets a task wait for others, take its turn in a sequence, and have a deadline.

DO $$
BEGIN
    IF EXISTS (SELECT FROM taskwell.lease WHERE ended_at IS NULL) AND EXISTS (
       SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'taskwell lease')
    THEN
        RAISE 'a daemon of version 0.2.0 is using this database; stop all of them first';
    END IF;
END
$$;

ALTER TABLE taskwell.task
    ADD deadline timestamptz, -- by the wall clock
    ADD sequence text COLLATE "C",
    ADD follows  boolean,     -- it has `after`. These three are true or NULL
    ADD fills    boolean,     -- it has `fill`
    ADD followed boolean;     -- others wait for it to end

-- The third table of the queue: tasks that wait for others. Each moves to `ready` or `later` as it is.
CREATE TABLE taskwell.blocked (
    submit   bigint NOT NULL, -- with `arrival`, its place in its sequence
    arrival  integer NOT NULL,
    awaits   boolean NOT NULL, -- its conditions are not known to hold yet
    LIKE taskwell.later,
    sequence text COLLATE "C",
    PRIMARY KEY (id, tenant)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);
ALTER TABLE taskwell.blocked ALTER due_at DROP NOT NULL; -- as in the record of one that waits for a person too
CREATE INDEX blocked_in_sequence ON taskwell.blocked (sequence, tenant, submit, arrival) WHERE sequence IS NOT NULL;
CREATE SEQUENCE taskwell.submit_number;

CREATE TYPE taskwell.condition AS ENUM ('succeeded', 'failed', 'finished');

-- One entry of a task's `after`. It goes when either task does.
CREATE TABLE taskwell.dependency (
    condition  taskwell.condition NOT NULL,
    parent     text COLLATE "C", -- see first_try()
    tenant     text COLLATE "C",
    child      text COLLATE "C",
    named      text COLLATE "C", -- the id as the draft has it
    stands_for text COLLATE "C" NOT NULL, -- its latest retry when the child was submitted
    PRIMARY KEY (parent, tenant, child, named)
);
CREATE INDEX dependency_of_child ON taskwell.dependency (child, tenant);

-- The task that a sequence let go last. The next may go once it has finished.
CREATE TABLE taskwell.turn (
    created_at timestamptz NOT NULL, -- of the task, which tells it from a later one with its id
    sequence   text COLLATE "C",
    tenant     text COLLATE "C",
    id         text COLLATE "C" NOT NULL,
    PRIMARY KEY (sequence, tenant)
) WITH (fillfactor = 50, vacuum_truncate = off);

-- What a transaction has left for a worker to look at, because it was the user's own, met a lock or had done enough.
CREATE TABLE taskwell.review (
    made_at  timestamptz DEFAULT clock_timestamp(),
    number   bigint GENERATED ALWAYS AS IDENTITY,
    tenant   text COLLATE "C" NOT NULL,
    child    text COLLATE "C", -- this task's conditions,
    parent   text COLLATE "C", -- or those of this one's dependents
    passed   text COLLATE "C", -- whose id comes after this,
    sequence text COLLATE "C", -- or whose turn it is here
    PRIMARY KEY (made_at, number),
    CONSTRAINT review_has_one_subject CHECK (num_nonnulls(child, parent, sequence) = 1)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);

-- A row for each task with a deadline that is, or lately was, Queued.
CREATE TABLE taskwell.expiry (
    deadline timestamptz,
    tenant   text COLLATE "C",
    id       text COLLATE "C",
    PRIMARY KEY (deadline, tenant, id)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);

ALTER TYPE taskwell.new_task
    ADD ATTRIBUTE arrival integer, ADD ATTRIBUTE sequence text, ADD ATTRIBUTE after text,
    ADD ATTRIBUTE fills boolean, ADD ATTRIBUTE deadline timestamptz, ADD ATTRIBUTE deadline_us bigint;
ALTER TYPE taskwell.saved ADD ATTRIBUTE news text;

CREATE TYPE taskwell.named AS (name text, tenant text); -- of a task or a sequence
CREATE TYPE taskwell.bookmark AS (parent text, tenant text, passed text);
CREATE TYPE taskwell.doom AS (id text, tenant text, cause text);
CREATE TYPE taskwell.ending AS (
    id text, tenant text, created_at timestamptz, notify text, request_id text, traceparent text, sequence text,
    deadline timestamptz, followed boolean, maybe_blocked boolean);
CREATE TYPE taskwell.inserted AS (
    refusal text, detail text, arrival integer, id text, tenant text, head timestamptz, created_at timestamptz, placed_at timestamptz,
    started_at timestamptz, next_run_at timestamptz, deadline timestamptz, waiting_for text);

DROP FUNCTION IF EXISTS taskwell.announce, taskwell.claim, taskwell.insert, taskwell.keep_parent, taskwell.review;
