-- A tenant's open tasks, counted by lane, state and reason.
CREATE OR REPLACE FUNCTION taskwell.summary(of_tenant text)
RETURNS TABLE (lane text, state text, reason text, tasks bigint, need_person bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT s.lane, s.detour::text, nullif(s.reason, ''), sum(shelf.tasks)::bigint,
           coalesce(sum(shelf.tasks) FILTER (WHERE s.detour = 'Unknown' AND s.undue), 0)::bigint
      FROM taskwell.shelves(of_tenant) s,
           LATERAL (SELECT count(*) AS tasks FROM taskwell.shelved(s, '-infinity', 'infinity')) shelf
     WHERE s.detour IN ('Queued', 'Unknown')
     GROUP BY s.lane, s.detour, s.reason
    UNION ALL
    SELECT t.lane, 'Running', NULL, count(*), 0
      FROM taskwell.lease l, LATERAL (SELECT * FROM taskwell.running(l) OFFSET 0) t
     WHERE t.tenant = of_tenant
     GROUP BY t.lane
     ORDER BY 1, 2, 3;
END
$$;
