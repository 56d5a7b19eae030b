-- Fixes the tasks of a new bulk action and their order, and returns its report. It changes no task.
--
-- They are the `ids`, or what the bulk action `unsafe_in` had refused as unsafe, or else the filter's newest
-- `most` matches. With `only_first`, it ends after so many that are not skipped. NULL if there is no `unsafe_in`.
CREATE OR REPLACE FUNCTION taskwell.plan_bulk(
    f taskwell.filter, to_do text, forced boolean, by_actor text, scope_text text, ids text[], unsafe_in bigint,
    only_first integer, most integer)
RETURNS text LANGUAGE plpgsql SET work_mem = '32MB' AS $$
DECLARE
    kept CONSTANT integer := 100; -- plans, and as many that were started
    plan taskwell.bulk;
BEGIN
    IF unsafe_in IS NOT NULL AND (taskwell.bulk_of(unsafe_in, f.tenant)).id IS NULL THEN
        RETURN NULL;
    END IF;
    -- The retry of a task that nobody has named is never forced.
    INSERT INTO taskwell.bulk (tenant, action, force, named, actor, scope, state, rewinds, kept_until)
    VALUES (f.tenant, to_do, forced AND (to_do <> 'retry' OR ids IS NOT NULL), ids IS NOT NULL, by_actor, scope_text,
            'planned', coalesce((taskwell.bulk_of(unsafe_in, f.tenant)).rewinds, taskwell.rewinds()),
            now() + interval '1 hour')
    RETURNING * INTO plan;

    IF ids IS NOT NULL THEN
        PERFORM taskwell.plan_named(plan, ids);
    ELSIF unsafe_in IS NOT NULL THEN
        INSERT INTO taskwell.bulk_task (bulk, n, id, tenant, created_at, attempt, fence, outcome, code)
        SELECT plan.id, i.n, i.id, i.tenant, i.created_at, i.attempt, i.fence,
               CASE WHEN t.skip IS NULL THEN 'pending' ELSE 'skipped' END, t.skip
          FROM taskwell.bulk_task i LEFT JOIN LATERAL (
               SELECT taskwell.why_skipped(plan, f, t) AS skip FROM taskwell.task t
                WHERE t.id = i.id AND t.tenant = i.tenant OFFSET 0) t ON true
         WHERE i.bulk = unsafe_in AND i.outcome = 'refused' AND i.code = 'unsafe';
    ELSE
        plan.next := taskwell.plan_matching(plan, f, most);
    END IF;

    DELETE FROM taskwell.bulk_task i WHERE only_first IS NOT NULL AND i.bulk = plan.id AND i.n > (
        SELECT i.n FROM taskwell.bulk_task i WHERE i.bulk = plan.id AND i.outcome = 'pending'
         ORDER BY i.n OFFSET only_first - 1 LIMIT 1);
    UPDATE taskwell.bulk b
       SET next = plan.next, total = (SELECT count(*) FROM taskwell.bulk_task i WHERE i.bulk = plan.id)
     WHERE b.id = plan.id;
    UPDATE taskwell.bulk b SET kept_until = '-infinity' WHERE b.id = ANY (ARRAY(
        SELECT b.id FROM (SELECT b.id, row_number() OVER (PARTITION BY b.state = 'planned' ORDER BY b.id DESC) AS age
                            FROM taskwell.bulk b WHERE b.tenant IS NOT DISTINCT FROM f.tenant) b
         WHERE b.age > kept));
    RETURN taskwell.report_bulk(plan.id, f.tenant);
END
$$;

CREATE OR REPLACE FUNCTION taskwell.plan_named(plan taskwell.bulk, ids text[])
RETURNS void LANGUAGE sql AS $$
    INSERT INTO taskwell.bulk_task (bulk, n, id, tenant, created_at, attempt, fence, outcome, code, detail)
    SELECT plan.id, k.n, k.id, plan.tenant, t.created_at, t.attempt, t.fence,
           CASE WHEN t.fence IS NULL THEN 'refused' ELSE 'pending' END, CASE WHEN t.fence IS NULL THEN 'not_found' END,
           CASE WHEN t.fence IS NULL THEN 'there is no such task' END
      FROM (SELECT given.id, min(given.n) AS n FROM unnest(ids) WITH ORDINALITY given (id, n) GROUP BY given.id) k
      LEFT JOIN LATERAL (SELECT t.created_at, taskwell.last_move(plan.action, t) AS attempt, t.fence
                           FROM taskwell.task t WHERE t.id = k.id AND t.tenant = plan.tenant OFFSET 0) t ON true
$$;

-- Returns the cursor of the matches that did not fit, in the form of cursor_write().
--
-- A cancel takes Queued tasks first, or they would start in the slots that Running ones give up, and the newest
-- first, or a task would start because one that it waits for was cancelled. What is sent again keeps its order.
CREATE OR REPLACE FUNCTION taskwell.plan_matching(plan taskwell.bulk, f taskwell.filter, most integer)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    next_cursor text;
BEGIN
    WITH match AS (
        SELECT m.*, row_number() OVER (ORDER BY m.created_at DESC, m.id COLLATE "C" DESC, m.tenant COLLATE "C" DESC) AS age
          FROM taskwell.bulk_matches(f, plan.action, most + 1) m
    ), planned AS (
        INSERT INTO taskwell.bulk_task (bulk, n, id, tenant, created_at, attempt, fence, outcome, code)
        SELECT plan.id,
               row_number() OVER (ORDER BY CASE WHEN plan.action = 'cancel' THEN m.part END,
                                           CASE WHEN plan.action IN ('retry', 'resend') THEN -m.age ELSE m.age END),
               m.id, m.tenant, m.created_at, t.attempt, t.fence,
               CASE WHEN t.skip IS NULL THEN 'pending' ELSE 'skipped' END, t.skip
          FROM match m LEFT JOIN LATERAL (
               SELECT taskwell.last_move(plan.action, t) AS attempt, t.fence, taskwell.why_skipped(plan, f, t) AS skip
                 FROM taskwell.task t WHERE t.id = m.id AND t.tenant = m.tenant
                  AND plan.action <> 'cancel' -- which needs none of these
               OFFSET 0) t ON true
         WHERE m.age <= most)
    SELECT encode(convert_to((extract(epoch FROM m.created_at) * 1000000)::bigint || ':' || m.id, 'UTF8'), 'hex')
           || '.' || encode(convert_to(m.tenant, 'UTF8'), 'hex')
      INTO next_cursor FROM match m WHERE m.age = most AND EXISTS (SELECT FROM match WHERE age > most);
    RETURN next_cursor;
END
$$;

-- The matches in each state that the action is for, unless the filter names one. `part` numbers the states.
CREATE OR REPLACE FUNCTION taskwell.bulk_matches(f taskwell.filter, action text, wanted integer)
RETURNS TABLE (part integer, tenant text, id text, created_at timestamptz) LANGUAGE plpgsql STABLE AS $$
DECLARE
    states CONSTANT taskwell.state[] := CASE
        WHEN f.state IS NOT NULL THEN ARRAY[f.state]::text[] WHEN f.needs_person THEN '{Unknown}'
        WHEN action = 'cancel' THEN '{Queued, Unknown, Running}' WHEN action = 'retry' THEN '{Failed}'
        ELSE '{Unknown}' END;
    restored CONSTANT boolean := f.reason = 'restored' AND 'Unknown' = ANY (states);
BEGIN
    FOR i IN 1 .. cardinality(states) LOOP
        f.state := states[i];
        CONTINUE WHEN restored AND f.state = 'Running';
        RETURN QUERY SELECT i, m.* FROM taskwell.find(f, wanted) m;
    END LOOP;
    -- A restored order is Running, with no reason, while its supplier is being asked.
    IF restored THEN
        f.state := 'Running';
        f.reason := NULL;
        f.needs_person := false;
        RETURN QUERY SELECT cardinality(states), m.* FROM taskwell.find(f, wanted) m WHERE EXISTS (
            SELECT FROM taskwell.task t WHERE t.id = m.id AND t.tenant = m.tenant AND t.rewinds IS NOT NULL
               AND (t.kind = 'deliver' OR t.reason = 'restored') OFFSET 0);
    END IF;
END
$$;

-- Somebody decided against a task that was rejected, withdrawn or abandoned, so only a filter for that reason
-- retries it. The worker finds any further causes when it comes to the task.
CREATE OR REPLACE FUNCTION taskwell.why_skipped(plan taskwell.bulk, f taskwell.filter, t taskwell.task)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN plan.action = 'cancel' THEN NULL
        WHEN plan.action <> 'retry'
        THEN CASE WHEN plan.force AND taskwell.without_nuls(t.progress)::json -> 'forced_resend' IS NOT NULL
                  THEN 'stale' END
        WHEN taskwell.is_retried(t.id, t.tenant) THEN 'retried'
        WHEN t.contradicted OR taskwell.compensation_of(t.id, t.tenant) IS NOT NULL THEN 'unsafe'
        WHEN f.reason IN ('rejected', 'withdrawn', 'abandoned') THEN NULL
        WHEN t.reason IN ('rejected', 'withdrawn', 'abandoned') THEN t.reason
        WHEN t.error_code IN ('rejected', 'withdrawn', 'abandoned') THEN t.error_code END
$$;

-- The `attempt` for a resolve of a delivery as it is now: see task/attempts.h. Format 1 kept only the list.
-- Other kinds are not queried while in doubt, so for them any change of the fence is a move.
CREATE OR REPLACE FUNCTION taskwell.last_move(action text, t taskwell.task)
RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN action NOT IN ('cancel', 'retry') AND t.kind = 'deliver' THEN coalesce(
        taskwell.without_nuls(t.progress)::json ->> 'last_move',
        taskwell.without_nuls(t.progress)::json -> 'log' -> -1 ->> 'number', '0')::bigint END
$$;
