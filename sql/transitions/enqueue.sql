-- The only ways into the queue and, but for a claim, out of it.

CREATE OR REPLACE FUNCTION taskwell.stage(state taskwell.state, runs integer)
RETURNS smallint LANGUAGE sql IMMUTABLE AS $$
    SELECT (CASE WHEN state = 'Unknown' THEN 2 ELSE least(runs, 1) END)::smallint
$$;

-- The advisory lock that a worker holds while it sleeps. The key is "twsleeps" in ASCII.
CREATE OR REPLACE FUNCTION taskwell.sleep_lock()
RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT x'7477736c65657073'::bigint
$$;

-- NOTIFY serializes commits, so it is used only while a worker sleeps. If none does, the shared lock keeps any
-- from falling asleep until this transaction has ended.
CREATE OR REPLACE FUNCTION taskwell.someone_sleeps()
RETURNS boolean LANGUAGE sql AS $$
    SELECT NOT pg_try_advisory_xact_lock_shared(taskwell.sleep_lock())
$$;

-- How a notification names a level, and where its new tasks begin.
CREATE OR REPLACE FUNCTION taskwell.level_text(
    stage smallint, priority smallint, head timestamptz, tenant text, kind text, target text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' ', stage, priority, (extract(epoch FROM head) * 1000000)::bigint, tenant, kind, target)
$$;

CREATE OR REPLACE FUNCTION taskwell.enqueue(places taskwell.place[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    lone CONSTANT taskwell.place := places[1];
    due integer;
BEGIN
    INSERT INTO taskwell.ready (due_at, created_at, stage, priority, by_wall, tenant, kind, target, id, reason)
    SELECT p.due_at, p.created_at, p.stage, p.priority, p.by_wall, p.tenant, p.kind, p.target, p.id, p.reason
      FROM unnest(places) p WHERE p.is_due;
    GET DIAGNOSTICS due = ROW_COUNT;
    IF due < cardinality(places) THEN
        INSERT INTO taskwell.later (due_at, created_at, stage, priority, by_wall, tenant, kind, target, id, reason)
        SELECT p.due_at, p.created_at, p.stage, p.priority, p.by_wall, p.tenant, p.kind, p.target, p.id, p.reason
          FROM unnest(places) p WHERE NOT p.is_due;
    END IF;

    IF taskwell.someone_sleeps() THEN
        -- A single task names its level, which saves a poll. To the second, so that repeats fold into one.
        PERFORM pg_notify('taskwell', CASE WHEN cardinality(places) = 1 AND due = 1
            THEN taskwell.level_text(lone.stage, lone.priority, date_trunc('second', lone.due_at),
                                     lone.tenant, lone.kind, lone.target) ELSE '' END);
    END IF;
END
$$;

-- For a task whose record the caller has locked. Returns false if a worker has claimed it.
-- A blocked task is only locked: save() leaves it blocked, and finish() takes it out.
CREATE OR REPLACE FUNCTION taskwell.dequeue(t taskwell.task)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF t.follows OR t.sequence IS NOT NULL THEN
        PERFORM FROM taskwell.blocked q WHERE q.id = t.id AND q.tenant = t.tenant FOR UPDATE;
        IF FOUND THEN
            RETURN true;
        END IF;
    END IF;
    IF t.due_at IS NULL THEN
        RETURN t.state <> 'Running';
    END IF;
    -- In this order, since a task may be on its way from the one to the other.
    DELETE FROM taskwell.later q WHERE (q.by_wall, q.due_at, q.tenant, q.id) = (t.by_wall, t.due_at, t.tenant, t.id);
    IF NOT FOUND THEN
        DELETE FROM taskwell.ready q
         WHERE (q.tenant, q.kind, q.target, q.stage, q.priority, q.due_at, q.id)
             = (t.tenant, t.kind, t.target, taskwell.stage(t.state, t.runs), t.priority, t.due_at, t.id);
    END IF;
    RETURN FOUND;
END
$$;

-- Makes ready the tasks whose time has come, and returns how long it is until the next one's does. It passes
-- over any that are overdue by more than `lookback`, and so over the dead rows that an old snapshot keeps.
CREATE OR REPLACE FUNCTION taskwell.promote(steady timestamptz, wall timestamptz, lookback interval)
RETURNS interval LANGUAGE plpgsql AS $$
DECLARE
    places taskwell.place[];
    clock record;
    wait interval;
    shortest interval;
BEGIN
    FOR clock IN SELECT *, coalesce(c.now - lookback, '-infinity') AS since
                   FROM (VALUES (false, steady), (true, wall)) c (by_wall, now) LOOP
        FOR pass IN 1 .. 2 LOOP
            SELECT q.due_at - clock.now INTO wait FROM taskwell.later q
             WHERE q.by_wall = clock.by_wall AND q.due_at >= clock.since ORDER BY q.due_at LIMIT 1;
            EXIT WHEN pass = 2 OR (wait <= '0') IS NOT TRUE;

            WITH due AS (
                DELETE FROM taskwell.later q WHERE q.ctid = ANY (ARRAY(
                    SELECT w.ctid FROM taskwell.later w
                     WHERE w.by_wall = clock.by_wall AND w.due_at BETWEEN clock.since AND clock.now
                     ORDER BY w.due_at LIMIT 2000 FOR UPDATE SKIP LOCKED))
                RETURNING (q.due_at, q.created_at, q.stage, q.priority, q.by_wall, q.tenant, q.kind, q.target, q.id,
                           q.reason, true)::taskwell.place AS place)
            SELECT array_agg(place) INTO places FROM due;
            PERFORM taskwell.enqueue(places) WHERE places IS NOT NULL;
        END LOOP;
        shortest := least(shortest, wait);
    END LOOP;
    RETURN shortest;
END
$$;
