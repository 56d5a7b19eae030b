-- A tenant's open tasks, or everyone's for NULL, counted by kind, target, state and reason.
CREATE OR REPLACE FUNCTION taskwell.summary(of_tenant text)
RETURNS TABLE (kind text, target text, state text, reason text, tasks bigint, need_person bigint)
LANGUAGE plpgsql STABLE SET enable_seqscan = on SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT o.kind, o.target, o.state, o.reason, count(*), count(*) FILTER (WHERE o.for_person)
      FROM (SELECT q.tenant, q.kind, q.target, CASE q.stage WHEN 2 THEN 'Unknown' ELSE 'Queued' END AS state,
                   q.reason, false AS for_person
              FROM taskwell.ready q
            UNION ALL
            SELECT q.tenant, q.kind, q.target, CASE q.stage WHEN 2 THEN 'Unknown' ELSE 'Queued' END, q.reason, false
              FROM taskwell.later q
            UNION ALL
            SELECT t.tenant, t.kind, t.target, 'Unknown', t.reason, true
              FROM taskwell.task t WHERE t.trouble = 'Unknown' AND t.due_at IS NULL
            UNION ALL
            SELECT t.tenant, t.kind, t.target, 'Running', NULL, false FROM taskwell.holding t) o
     WHERE of_tenant IS NULL OR o.tenant = of_tenant
     GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4;
END
$$;
