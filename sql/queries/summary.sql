-- A tenant's open tasks, or everyone's for NULL, counted by tenant, kind, target, state and reason.
-- Endpoints are too many to count apart.
--
-- An Unknown record needs a person unless its task is in the queue or has a slot. To work that out from the counts
-- spares reading the records.
CREATE OR REPLACE FUNCTION taskwell.summary(of_tenant text)
RETURNS TABLE (tenant text, kind text, target text, state text, reason text, tasks bigint, need_person bigint)
LANGUAGE plpgsql STABLE SET work_mem = '32MB' AS $$
DECLARE
    tenants CONSTANT text[] := CASE WHEN of_tenant IS NULL THEN taskwell.tenants_with_tasks() ELSE ARRAY[of_tenant] END;
BEGIN
    RETURN QUERY
    SELECT o.tenant, o.kind, CASE WHEN o.kind = 'webhook' THEN '' ELSE o.target END, o.state, o.reason,
           sum(o.tasks)::bigint, sum(o.need_person)::bigint
      FROM (SELECT t.tenant, t.kind, t.target, 'Unknown' AS state, t.reason, count(*) AS tasks, count(*) AS need_person
              FROM taskwell.task t WHERE t.tenant COLLATE "POSIX" = ANY (tenants) AND t.trouble = 'Unknown'
             GROUP BY t.tenant, t.kind, t.target, t.reason
            UNION ALL
            SELECT q.tenant, q.kind, q.target, CASE q.stage WHEN 2 THEN 'Unknown' ELSE 'Queued' END, q.reason,
                   CASE q.stage WHEN 2 THEN 0 ELSE q.tasks END, CASE q.stage WHEN 2 THEN -q.tasks ELSE 0 END
              FROM taskwell.count_waiting(of_tenant) q
            UNION ALL
            SELECT h.tenant, h.kind, h.target, counted.* FROM taskwell.holding h, LATERAL (
                   SELECT t.state, t.reason, 1, 0 FROM taskwell.standing t WHERE t.id = h.id AND t.tenant = h.tenant
                   UNION ALL
                   SELECT 'Unknown', h.reason, -1, -1 WHERE h.trouble = 'Unknown' OFFSET 0) counted
             WHERE of_tenant IS NULL OR h.tenant = of_tenant) o
     GROUP BY 1, 2, 3, 4, 5 HAVING sum(o.tasks) > 0 ORDER BY 1, 2, 3, 4, 5;
END
$$;

-- The view `waiting`, counted. For one tenant the key is shorter, which saves a tenth.
CREATE OR REPLACE FUNCTION taskwell.count_waiting(of_tenant text)
RETURNS TABLE (tenant text, kind text, target text, stage smallint, reason text, tasks bigint) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_custom_plan SET enable_seqscan = on SET enable_indexscan = off SET enable_sort = off
SET max_parallel_workers_per_gather = 0 AS $$
BEGIN
    RETURN QUERY
    SELECT q.tenant, q.kind, q.target, q.stage, q.reason, count(*) FROM taskwell.waiting q WHERE of_tenant IS NULL
     GROUP BY 1, 2, 3, 4, 5
    UNION ALL
    SELECT of_tenant, q.kind, q.target, q.stage, q.reason, count(*) FROM taskwell.waiting q WHERE q.tenant = of_tenant
     GROUP BY 2, 3, 4, 5;
END
$$;
