-- Lets go the blocked tasks whose conditions hold. Nothing here waits for a lock: what is locked is left for review.

-- Returns those that can never run, still blocked and locked.
--
-- A task's first weighing must be `careful`, and must not be in the user's transaction. It locks each open parent and
-- marks it `followed`. So either the parent ends later and finds its dependent, or it is seen here to have ended.
CREATE OR REPLACE FUNCTION taskwell.weigh(tasks taskwell.name[], careful boolean)
RETURNS taskwell.doom[] LANGUAGE plpgsql AS $$
DECLARE
    busy taskwell.name[];
    free taskwell.name[];
    sequenced taskwell.name[];
    superseded taskwell.name[];
    doomed taskwell.doom[];
BEGIN
    -- The lock on a failed parent keeps out a retry that was decided on before it had this dependent.
    WITH child AS MATERIALIZED (
        SELECT k.name, k.tenant, own.locked IS NOT NULL AND NOT EXISTS (
                   SELECT FROM taskwell.awaited a
                    WHERE a.child = k.name AND a.tenant = k.tenant
                      AND CASE WHEN a.state < 'Succeeded' THEN careful AND NOT taskwell.mark_followed(a.stands_for, a.tenant)
                               WHEN a.state > 'Succeeded' AND a.condition = 'failed'
                               THEN NOT taskwell.mark_followed(a.stands_for, a.tenant) END) AS locked
          FROM (SELECT DISTINCT * FROM unnest(tasks)) k LEFT JOIN LATERAL (
               SELECT true AS locked FROM taskwell.blocked b WHERE b.id = k.name AND b.tenant = k.tenant AND b.follows
                  FOR UPDATE SKIP LOCKED) own ON true
         WHERE own.locked OR EXISTS (
               SELECT FROM taskwell.blocked b WHERE b.id = k.name AND b.tenant = k.tenant AND b.follows OFFSET 0))
    SELECT array_agg((c.name, c.tenant)::taskwell.name) FILTER (WHERE c.locked),
           array_agg((c.name, c.tenant)::taskwell.name) FILTER (WHERE NOT c.locked)
      INTO tasks, busy FROM child c;

    IF tasks IS NOT NULL THEN
        SELECT array_agg(k) FILTER (WHERE v.met AND NOT v.retried AND b.sequence IS NULL),
               array_agg(k) FILTER (WHERE v.met AND NOT v.retried AND b.sequence IS NOT NULL),
               array_agg(k) FILTER (WHERE v.met AND v.retried),
               array_agg((k.name, k.tenant, v.cause)::taskwell.doom) FILTER (WHERE v.cause IS NOT NULL)
          INTO free, sequenced, superseded, doomed
          FROM unnest(tasks) k,
               LATERAL (SELECT b.sequence FROM taskwell.blocked b WHERE b.id = k.name AND b.tenant = k.tenant OFFSET 0) b,
               LATERAL (SELECT every(taskwell.holds(a.condition, a.state) IS TRUE) AS met,
                               bool_or(a.condition = 'failed' AND taskwell.is_retried(a.stands_for, a.tenant)) AS retried,
                               min(taskwell.doom_of(a.stands_for, a.state))
                                   FILTER (WHERE NOT taskwell.holds(a.condition, a.state)) AS cause
                          FROM taskwell.awaited a WHERE a.child = k.name AND a.tenant = k.tenant) v;
    END IF;

    IF free IS NOT NULL THEN
        PERFORM taskwell.unblock(free);
    END IF;
    IF sequenced IS NOT NULL THEN
        PERFORM taskwell.stop_following(sequenced);
    END IF;
    IF superseded IS NOT NULL THEN
        doomed := doomed || taskwell.follow_retries(superseded);
    END IF;
    IF busy IS NOT NULL THEN
        PERFORM taskwell.review_children(busy);
    END IF;
    RETURN doomed;
END
$$;

-- Locks the task. Returns false if somebody else has.
CREATE OR REPLACE FUNCTION taskwell.mark_followed(task_id text, task_tenant text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    unmarked boolean;
BEGIN
    SELECT t.followed IS NULL AND t.finished_at IS NULL INTO unmarked FROM taskwell.task t
     WHERE t.id = task_id AND t.tenant = task_tenant FOR NO KEY UPDATE SKIP LOCKED;
    IF unmarked THEN
        UPDATE taskwell.task t SET followed = true WHERE t.id = task_id AND t.tenant = task_tenant;
    END IF;
    RETURN unmarked IS NOT NULL;
END
$$;

-- These locked tasks no longer wait for any parent, though they may for their turn.
CREATE OR REPLACE FUNCTION taskwell.stop_following(tasks taskwell.name[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sequences taskwell.name[];
BEGIN
    WITH cleared AS (
        UPDATE taskwell.blocked b SET follows = false FROM unnest(tasks) k
         WHERE taskwell.same_id(b.id, k.name) AND b.tenant = k.tenant RETURNING b.id, b.tenant, b.sequence)
    SELECT array_agg((c.id, c.tenant)::taskwell.name) FILTER (WHERE c.sequence IS NULL),
           array_agg((c.sequence, c.tenant)::taskwell.name) FILTER (WHERE c.sequence IS NOT NULL)
      INTO tasks, sequences FROM cleared c;
    PERFORM taskwell.unblock(tasks) WHERE tasks IS NOT NULL;
    PERFORM taskwell.pass_turns(sequences) WHERE sequences IS NOT NULL;
END
$$;

-- These tasks were to run since a parent failed, but that has been retried, so they wait for the retry instead.
-- Returns those whose retry is blocked itself: it might be waiting for them.
CREATE OR REPLACE FUNCTION taskwell.follow_retries(tasks taskwell.name[])
RETURNS taskwell.doom[] LANGUAGE plpgsql AS $$
DECLARE
    doomed taskwell.doom[];
BEGIN
    WITH entry AS (
        SELECT d.ctid, d.child, d.tenant, d.stands_for, latest,
               EXISTS (SELECT FROM taskwell.blocked b WHERE b.id = latest AND b.tenant = d.tenant) AS blocked
          FROM unnest(tasks) k JOIN taskwell.dependency d ON taskwell.same_id(d.child, k.name) AND d.tenant = k.tenant,
               taskwell.latest_try(d.stands_for, d.tenant) latest
         WHERE d.condition = 'failed' AND latest <> d.stands_for
    ), moved AS (
        UPDATE taskwell.dependency d SET stands_for = e.latest FROM entry e WHERE d.ctid = e.ctid AND NOT e.blocked)
    SELECT array_agg((e.child, e.tenant, format('task %s was retried', to_json(e.stands_for)))::taskwell.doom)
      INTO doomed FROM entry e WHERE e.blocked;
    PERFORM taskwell.review_children(tasks);
    RETURN doomed;
END
$$;

-- Moves blocked tasks on in the queue. Their records do not change.
CREATE OR REPLACE FUNCTION taskwell.unblock(tasks taskwell.name[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    wall CONSTANT timestamptz := clock_timestamp();
    places taskwell.place[];
BEGIN
    WITH gone AS (
        DELETE FROM taskwell.blocked b USING unnest(tasks) k
         WHERE taskwell.same_id(b.id, k.name) AND b.tenant = k.tenant RETURNING b.*)
    SELECT array_agg((b.due_at, b.created_at, b.stage, b.priority, b.by_wall, b.tenant, b.kind, b.target, b.id, b.reason,
                      b.due_at <= CASE WHEN b.by_wall THEN wall ELSE (SELECT taskwell.steady(NULL) + (wall - now())) END
                     )::taskwell.place)
      INTO places FROM gone b WHERE b.due_at IS NOT NULL;
    IF places IS NOT NULL THEN
        PERFORM taskwell.enqueue(places);
    END IF;
END
$$;

-- Up to `most` dependents of these tasks. The others are left for review.
CREATE OR REPLACE FUNCTION taskwell.dependents(parents taskwell.bookmark[], most integer)
RETURNS taskwell.name[] LANGUAGE plpgsql AS $$
DECLARE
    children taskwell.name[];
    reached integer;
BEGIN
    SELECT array_agg((d.child, d.tenant)::taskwell.name), max(d.n) INTO children, reached FROM (
        SELECT d.child, p.tenant, p.n FROM unnest(parents) WITH ORDINALITY p (parent, tenant, passed, n), LATERAL (
            SELECT d.child FROM taskwell.dependency d
             WHERE d.parent = p.parent AND d.tenant = p.tenant AND d.child > p.passed ORDER BY d.child LIMIT most) d
         LIMIT most) d;
    IF cardinality(children) = most THEN
        INSERT INTO taskwell.review (tenant, parent, passed)
        SELECT p.tenant, p.parent, CASE WHEN p.n = 1 THEN (children[most]).name ELSE p.passed END
          FROM unnest(parents[reached:]) WITH ORDINALITY p (parent, tenant, passed, n) ORDER BY p.n DESC;
        PERFORM taskwell.call_for_review();
    END IF;
    RETURN children;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.review_children(tasks taskwell.name[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.review (tenant, child) SELECT k.tenant, k.name FROM unnest(tasks) k;
    PERFORM taskwell.call_for_review();
END
$$;

-- For a transaction that has added to `review`.
CREATE OR REPLACE FUNCTION taskwell.call_for_review()
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('taskwell.reviews', 'yes', true), CASE WHEN taskwell.someone_sleeps() THEN pg_notify('taskwell', '') END;
END
$$;

-- The same as weigh(), for a caller that cannot report skipped tasks.
CREATE OR REPLACE FUNCTION taskwell.weigh_quietly(tasks taskwell.name[], careful boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    doomed CONSTANT taskwell.doom[] := CASE WHEN tasks IS NOT NULL THEN taskwell.weigh(tasks, careful) END;
BEGIN
    IF doomed IS NOT NULL THEN
        PERFORM taskwell.review_children(ARRAY(SELECT (d.id, d.tenant)::taskwell.name FROM unnest(doomed) d));
    END IF;
END
$$;
