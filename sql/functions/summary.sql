-- A tenant's open tasks, counted by lane, state and reason. Its cost grows with their number alone.
CREATE OR REPLACE FUNCTION taskwell.summary(of_tenant text)
RETURNS TABLE (lane text, state text, reason text, tasks bigint, need_person bigint) LANGUAGE plpgsql STABLE
SET enable_hashagg = off AS $$
BEGIN
    RETURN QUERY
    SELECT t.lane, 'Queued', nullif(coalesce(t.reason, ''), ''), count(*), 0::bigint
      FROM taskwell.task t WHERE t.tenant COLLATE "POSIX" = of_tenant AND t.detour = 'Queued'
     GROUP BY t.lane, coalesce(t.reason, '')
    UNION ALL
    SELECT t.lane, 'Unknown', nullif(coalesce(t.reason, ''), ''), count(*), count(*) - count(t.due_at)
      FROM taskwell.task t WHERE t.tenant COLLATE "POSIX" = of_tenant AND t.detour = 'Unknown'
     GROUP BY t.lane, coalesce(t.reason, '')
    UNION ALL
    SELECT t.lane, 'Running', NULL, count(*), 0
      FROM taskwell.lease l, LATERAL (SELECT * FROM taskwell.running(l) OFFSET 0) t
     WHERE t.tenant = of_tenant
     GROUP BY t.lane
     ORDER BY 1, 2, 3;
END
$$;
