-- Deletes tasks that finished more than `retention_us` ago, until `most` are gone, and returns how many.
--
-- It sweeps through each tenant's tasks from the oldest on. A call looks at a bounded stretch, and the next one on
-- this connection goes on from there. So old tasks that stay open are passed once in a sweep, not in every call.
CREATE OR REPLACE FUNCTION taskwell.prune(retention_us bigint, most integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    -- A step forward of the clock must not free ids early, so all such steps are left out.
    cutoff CONSTANT timestamptz := least(now(), taskwell.steady(NULL)) - retention_us * interval '1 us';
    bookmark CONSTANT json := nullif(current_setting('taskwell.pruned_to', true), '');
    owner text COLLATE "POSIX" := coalesce(bookmark ->> 0, '');
    passed timestamptz := coalesce(bookmark ->> 1, '-infinity');
    stretch record;
    looked integer := 0;
    loners tid[];
    wide record;
    total integer := 0;
BEGIN
    <<sweep>>
    WHILE owner IS NOT NULL AND total < most AND looked < 50 * most LOOP
        SELECT count(*) AS tasks, max(t.created_at) AS ends_at,
               array_agg(t.ctid) FILTER (WHERE t.expired AND t.childless) AS loners,
               array_agg(t.ctid) FILTER (WHERE t.expired AND NOT t.childless AND t.deliveries < 10) AS roots,
               array_agg(t.ctid) FILTER (WHERE t.expired AND t.deliveries >= 10) AS wide_events
          INTO stretch
          FROM (SELECT t.ctid, t.created_at, t.finished_at < cutoff AND t.parent IS NULL AS expired,
                       t.state = 'Succeeded' AND t.notify IS NULL AND t.kind <> 'event' AS childless,
                       taskwell.deliveries_made(t.kind, t.result, t.progress) AS deliveries
                  FROM taskwell.task t
                 WHERE t.tenant COLLATE "POSIX" = owner AND t.created_at > passed AND t.created_at < cutoff
                 ORDER BY t.created_at FETCH FIRST (most) ROWS WITH TIES) t;
        loners := ARRAY(SELECT t.ctid FROM taskwell.task t WHERE t.ctid = ANY (stretch.loners) FOR UPDATE SKIP LOCKED);
        total := total + taskwell.delete_tasks(ARRAY(SELECT unnest(loners) EXCEPT SELECT taskwell.needed(loners, cutoff)))
                 + CASE WHEN stretch.roots IS NULL THEN 0 ELSE taskwell.delete_families(stretch.roots, cutoff) END;

        -- These go one by one, since a stretch of them may have millions of deliveries. In any order, so that those
        -- which must stay hide no others for good.
        FOR wide IN SELECT t.ctid, taskwell.deliveries_made(t.kind, t.result, t.progress) AS deliveries
                      FROM taskwell.task t WHERE t.ctid = ANY (stretch.wide_events) ORDER BY random() LOOP
            total := total + taskwell.delete_families(ARRAY[wide.ctid], cutoff);
            looked := looked + wide.deliveries;
            EXIT sweep WHEN total >= most; -- the next call looks at this stretch again
            EXIT WHEN looked >= 50 * most;
        END LOOP;

        looked := looked + stretch.tasks + 1;
        passed := stretch.ends_at;
        IF stretch.tasks < most THEN
            passed := '-infinity';
            SELECT t.tenant INTO owner FROM taskwell.task t WHERE t.tenant COLLATE "POSIX" > owner
             ORDER BY t.tenant COLLATE "POSIX" LIMIT 1;
        END IF;
    END LOOP;
    PERFORM taskwell.prune_late_finishes(cutoff, most);
    PERFORM set_config('taskwell.pruned_to', json_build_array(owner, passed)::text, false);
    RETURN total;
END
$$;

-- Deletes each of these tasks with all that derives from it, if all finished before the cutoff, and returns how many
-- tasks that was. They go together or not at all, so that no derived id is ever free while its parent is there.
CREATE OR REPLACE FUNCTION taskwell.delete_families(roots tid[], cutoff timestamptz)
RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    roots := ARRAY(
        SELECT m.root FROM taskwell.families(roots) m LEFT JOIN LATERAL (
               SELECT true AS locked FROM taskwell.task t WHERE t.ctid = m.place AND t.finished_at < cutoff
                  FOR UPDATE SKIP LOCKED) t ON true
         GROUP BY m.root HAVING count(t.locked) = count(*));

    -- No retry can come now, since retry() waits for those locks. But one may have come just before them.
    RETURN taskwell.delete_tasks(ARRAY(
        SELECT unnest(f.places) FROM (
            SELECT array_agg(m.place) AS places FROM taskwell.families(roots) m
             GROUP BY m.root HAVING every((m.finished_at < cutoff) IS TRUE)) f
         WHERE NOT EXISTS (SELECT FROM taskwell.needed(f.places, cutoff))));
END
$$;

-- Those of these locked tasks that a flow still needs: a parent of a task that is open or could be retried, and a task
-- that ran because a stored one failed, since it makes that one's retry unsafe.
CREATE OR REPLACE FUNCTION taskwell.needed(places tid[], cutoff timestamptz)
RETURNS SETOF tid LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT t.ctid FROM taskwell.task t WHERE t.ctid = ANY (places) AND (
           EXISTS (SELECT FROM taskwell.dependency d, LATERAL (
                          SELECT FROM taskwell.task c WHERE c.id = d.child AND c.tenant = d.tenant
                             AND (c.finished_at IS NULL OR (c.state <> 'Succeeded' AND c.finished_at >= cutoff)) OFFSET 0) c
                    WHERE d.parent = t.id AND d.tenant = t.tenant OFFSET 0)
           OR (t.kind = 'replay' AND taskwell.has_replayed_deliveries(t))
           OR (t.follows AND t.error_code IS DISTINCT FROM 'skipped' AND EXISTS (
                  SELECT FROM taskwell.dependency d WHERE d.child = t.id AND d.tenant = t.tenant AND d.condition = 'failed'
                  OFFSET 0)));
END
$$;

CREATE OR REPLACE FUNCTION taskwell.delete_tasks(places tid[])
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    deleted integer;
BEGIN
    WITH gone AS (
        DELETE FROM taskwell.task t WHERE t.ctid = ANY (places) RETURNING t.id, t.tenant, t.follows
    ), untied AS (
        DELETE FROM taskwell.dependency d WHERE d.ctid = ANY (ARRAY(
            SELECT d.ctid FROM gone t, LATERAL (
                SELECT d.ctid FROM taskwell.dependency d WHERE d.parent = t.id AND d.tenant = t.tenant
                UNION ALL
                SELECT d.ctid FROM taskwell.dependency d WHERE t.follows AND d.child = t.id AND d.tenant = t.tenant
                OFFSET 0) d)))
    SELECT count(*) INTO deleted FROM gone;
    RETURN deleted;
END
$$;

-- These tasks, and all that derives from them. One that succeeded has no retry.
CREATE OR REPLACE FUNCTION taskwell.families(roots tid[])
RETURNS TABLE (root tid, place tid, finished_at timestamptz) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE member AS (
        SELECT t.ctid AS root, t.ctid AS place, t.finished_at, t.id, t.tenant, t.state, t.notify, t.kind
          FROM taskwell.task t WHERE t.ctid = ANY (roots)
        UNION ALL
        SELECT m.root, t.* FROM member m, LATERAL (
            SELECT t.ctid, t.finished_at, t.id, t.tenant, t.state, t.notify, t.kind FROM taskwell.task t
             WHERE t.id = ANY (ARRAY[CASE WHEN m.state <> 'Succeeded' THEN m.id || '~retry' END,
                                     CASE WHEN m.notify IS NOT NULL THEN m.id || '~notify' END])
               AND t.tenant = m.tenant AND t.parent = m.id
            UNION ALL
            SELECT t.ctid, t.finished_at, t.id, t.tenant, t.state, t.notify, t.kind FROM taskwell.task t
             WHERE m.kind = 'event' AND t.id > m.id || '~to~' AND t.id < m.id || '~to~~' AND t.tenant = m.tenant
               AND t.parent = m.id OFFSET 0) t
         WHERE m.state <> 'Succeeded' OR m.notify IS NOT NULL OR m.kind = 'event')
    SELECT m.root, m.place, m.finished_at FROM member m
$$;
