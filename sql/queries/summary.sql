-- A tenant's open tasks, or everyone's for NULL, counted by tenant, kind, target, state and reason.
-- Endpoints are too many to count apart.
CREATE OR REPLACE FUNCTION taskwell.summary(of_tenant text)
RETURNS TABLE (tenant text, kind text, target text, state text, reason text, tasks bigint, need_person bigint)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET enable_seqscan = on SET work_mem = '32MB' AS $$
BEGIN
    RETURN QUERY
    SELECT o.tenant, o.kind, CASE WHEN o.kind = 'webhook' THEN '' ELSE o.target END, o.state, o.reason,
           sum(o.tasks)::bigint, sum(o.need_person)::bigint
      FROM (SELECT q.tenant, q.kind, q.target, CASE q.stage WHEN 2 THEN 'Unknown' ELSE 'Queued' END AS state,
                   q.reason, count(*) AS tasks, 0 AS need_person
              FROM taskwell.waiting q WHERE of_tenant IS NULL OR (q.tenant = of_tenant) IS TRUE
             GROUP BY q.tenant, q.kind, q.target, q.stage, q.reason
            UNION ALL
            SELECT t.tenant, t.kind, t.target, 'Unknown', t.reason, 1, 1 FROM taskwell.task t
             WHERE t.trouble = 'Unknown' AND t.due_at IS NULL
               AND (of_tenant IS NULL OR t.tenant COLLATE "POSIX" = of_tenant)
            UNION ALL
            SELECT t.tenant, t.kind, t.target, t.state, t.reason, 1, 0 FROM taskwell.holding h, LATERAL (
                   SELECT * FROM taskwell.standing t WHERE t.id = h.id AND t.tenant = h.tenant OFFSET 0) t
             WHERE of_tenant IS NULL OR h.tenant = of_tenant) o
     GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5;
END
$$;
