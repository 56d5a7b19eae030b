-- Lets go the blocked tasks whose conditions hold. What is locked is left for review.

-- Returns those that can never run, still blocked and locked.
--
-- A task's first weighing must be `careful`, and must not be in the user's transaction. It locks each open parent and
-- marks it `followed`. So either the parent ends later and finds its dependent, or it is seen here to have ended.
CREATE OR REPLACE FUNCTION taskwell.weigh(tasks taskwell.named[], careful boolean)
RETURNS taskwell.doom[] LANGUAGE plpgsql AS $$
DECLARE
    own taskwell.named[];
    busy taskwell.named[];
    hindered taskwell.named[];
    free taskwell.named[];
    sequenced taskwell.named[];
    superseded taskwell.named[];
    doomed taskwell.doom[];
BEGIN
    SELECT array_agg((k.name, k.tenant)::taskwell.named) FILTER (WHERE own.locked),
           array_agg((k.name, k.tenant)::taskwell.named) FILTER (WHERE own.locked IS NULL)
      INTO own, busy
      FROM (SELECT DISTINCT * FROM unnest(tasks)) k LEFT JOIN LATERAL (
           SELECT true AS locked FROM taskwell.blocked b WHERE b.id = k.name AND b.tenant = k.tenant AND b.awaits
              FOR UPDATE SKIP LOCKED) own ON true
     WHERE own.locked OR EXISTS (
           SELECT FROM taskwell.blocked b WHERE b.id = k.name AND b.tenant = k.tenant AND b.awaits OFFSET 0);
    IF own IS NOT NULL THEN
        hindered := taskwell.lock_parents(own, careful);
    END IF;
    IF hindered IS NOT NULL THEN
        busy := busy || hindered;
        own := ARRAY(SELECT k FROM unnest(own) k EXCEPT SELECT k FROM unnest(hindered) k);
    END IF;

    IF own IS NOT NULL THEN
        SELECT array_agg(k) FILTER (WHERE v.ended AND v.doom IS NULL AND NOT v.retried AND b.sequence IS NULL),
               array_agg(k) FILTER (WHERE v.ended AND v.doom IS NULL AND NOT v.retried AND b.sequence IS NOT NULL),
               array_agg(k) FILTER (WHERE v.doom IS NULL AND v.retried),
               array_agg((k.name, k.tenant, v.doom)::taskwell.doom) FILTER (WHERE v.doom IS NOT NULL)
          INTO free, sequenced, superseded, doomed
          FROM unnest(own) k,
               LATERAL (SELECT b.sequence FROM taskwell.blocked b WHERE b.id = k.name AND b.tenant = k.tenant OFFSET 0) b,
               LATERAL (SELECT every(a.state >= 'Succeeded') AS ended, min(a.doom) AS doom,
                               bool_or(a.condition = 'failed' AND a.state > 'Succeeded'
                                       AND taskwell.is_retried(a.stands_for, a.tenant)) AS retried
                          FROM taskwell.awaited a WHERE a.child = k.name AND a.tenant = k.tenant) v;
    END IF;

    IF free IS NOT NULL THEN
        PERFORM taskwell.unblock(free);
    END IF;
    IF sequenced IS NOT NULL THEN
        PERFORM taskwell.stop_awaiting(sequenced);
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

-- Returns the tasks that have a parent which somebody else has locked. The lock on a failed parent keeps out a retry
-- that was decided on before it had this compensation.
CREATE OR REPLACE FUNCTION taskwell.lock_parents(tasks taskwell.named[], careful boolean)
RETURNS taskwell.named[] LANGUAGE plpgsql AS $$
DECLARE
    unmarked taskwell.named[];
    busy taskwell.named[];
BEGIN
    SELECT array_agg((p.id, p.tenant)::taskwell.named) FILTER (WHERE own.is_unmarked),
           array_agg((p.id, p.tenant)::taskwell.named) FILTER (WHERE own.is_unmarked IS NULL)
      INTO unmarked, busy
      FROM (SELECT d.stands_for AS id, d.tenant, bool_or(d.condition = 'failed') AS is_compensated
              FROM unnest(tasks) k JOIN taskwell.dependency d ON taskwell.same_id(d.child, k.name) AND d.tenant = k.tenant
             WHERE careful OR d.condition = 'failed' GROUP BY 1, 2) p
     CROSS JOIN LATERAL (
           SELECT t.id FROM taskwell.task t WHERE t.id = p.id AND t.tenant = p.tenant
              AND CASE WHEN t.state < 'Succeeded' THEN careful ELSE t.state > 'Succeeded' AND p.is_compensated END
           OFFSET 0) needed
      LEFT JOIN LATERAL (SELECT t.followed IS NULL AND t.finished_at IS NULL AS is_unmarked FROM taskwell.task t
                          WHERE t.id = needed.id AND t.tenant = p.tenant FOR NO KEY UPDATE SKIP LOCKED) own ON true;
    IF unmarked IS NOT NULL THEN
        UPDATE taskwell.task t SET followed = true FROM unnest(unmarked) k
         WHERE taskwell.same_id(t.id, k.name) AND t.tenant = k.tenant;
    END IF;
    IF busy IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY(SELECT k FROM unnest(tasks) k WHERE EXISTS (
                     SELECT FROM taskwell.dependency d
                      WHERE d.child = k.name AND d.tenant = k.tenant
                        AND (d.stands_for, d.tenant) IN (SELECT * FROM unnest(busy)) IS TRUE OFFSET 0));
END
$$;

-- These locked tasks no longer wait for any parent, though they may for their turn.
CREATE OR REPLACE FUNCTION taskwell.stop_awaiting(tasks taskwell.named[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sequences taskwell.named[];
BEGIN
    WITH cleared AS (
        UPDATE taskwell.blocked b SET awaits = false FROM unnest(tasks) k
         WHERE taskwell.same_id(b.id, k.name) AND b.tenant = k.tenant RETURNING b.id, b.tenant, b.sequence)
    SELECT array_agg((c.id, c.tenant)::taskwell.named) FILTER (WHERE c.sequence IS NULL),
           array_agg((c.sequence, c.tenant)::taskwell.named) FILTER (WHERE c.sequence IS NOT NULL)
      INTO tasks, sequences FROM cleared c;
    PERFORM taskwell.unblock(tasks) WHERE tasks IS NOT NULL;
    PERFORM taskwell.pass_turns(sequences) WHERE sequences IS NOT NULL;
END
$$;

-- Moves blocked tasks on in the queue. Their records do not change.
CREATE OR REPLACE FUNCTION taskwell.unblock(tasks taskwell.named[])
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
RETURNS taskwell.named[] LANGUAGE plpgsql AS $$
DECLARE
    children taskwell.named[];
    reached integer;
BEGIN
    SELECT array_agg((d.child, d.tenant)::taskwell.named), max(d.n) INTO children, reached FROM (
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

CREATE OR REPLACE FUNCTION taskwell.review_children(tasks taskwell.named[])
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
CREATE OR REPLACE FUNCTION taskwell.weigh_quietly(tasks taskwell.named[], careful boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    doomed CONSTANT taskwell.doom[] := CASE WHEN tasks IS NOT NULL THEN taskwell.weigh(tasks, careful) END;
BEGIN
    IF doomed IS NOT NULL THEN
        PERFORM taskwell.review_children(ARRAY(SELECT (d.id, d.tenant)::taskwell.named FROM unnest(doomed) d));
    END IF;
END
$$;
