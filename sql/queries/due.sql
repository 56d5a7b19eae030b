-- A level is the ready tasks of one lane, stage and priority. Its `head` is where they begin.

-- The levels that have gained tasks since the snapshot `seen`, however late their transaction committed. A last
-- row without a level has the snapshot to pass next time.
CREATE OR REPLACE FUNCTION taskwell.arrivals(seen pg_snapshot)
RETURNS TABLE (tenant text, kind text, target text, stage smallint, priority smallint, head timestamptz,
               allowed boolean, snapshot text) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT q.tenant, q.kind, q.target, q.stage, q.priority, min(q.due_at),
           taskwell.was_allowed(q.tenant, q.kind, q.target), NULL::text
      FROM (SELECT * FROM taskwell.ready r
             WHERE r.xid >= pg_snapshot_xmax(seen) -- and not beyond now, as another server's numbers may be
               AND r.xid <= greatest(pg_snapshot_xmax(pg_current_snapshot()), pg_current_xact_id_if_assigned())
            UNION ALL
            SELECT * FROM taskwell.ready r WHERE r.xid = ANY (ARRAY(SELECT pg_snapshot_xip(seen)))
            OFFSET 0) q
     GROUP BY q.tenant, q.kind, q.target, q.stage, q.priority;
    snapshot := pg_current_snapshot();
    RETURN NEXT;
END
$$;

-- All levels, found by skipping through the index.
CREATE OR REPLACE FUNCTION taskwell.levels()
RETURNS TABLE (tenant text, kind text, target text, stage smallint, priority smallint, head timestamptz,
               allowed boolean) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE level AS (
        (SELECT q.tenant, q.kind, q.target, q.stage, q.priority, q.due_at FROM taskwell.ready q
          ORDER BY 1, 2, 3, 4, 5, 6 LIMIT 1)
        UNION ALL
        SELECT following.* FROM level l, LATERAL (
            SELECT q.tenant, q.kind, q.target, q.stage, q.priority, q.due_at FROM taskwell.ready q
             WHERE (q.tenant, q.kind, q.target, q.stage, q.priority) >= (l.tenant, l.kind, l.target, l.stage, (l.priority + 1)::smallint)
             ORDER BY 1, 2, 3, 4, 5, 6 LIMIT 1) following
    )
    SELECT l.*, taskwell.was_allowed(l.tenant, l.kind, l.target) FROM level l;
END
$$;
