-- A shelf is a run of one index in which tasks stand in the order of their creation. Tasks on a detour are
-- shelved by state, lane, reason and whether they are due; all others by lane alone. Every task is on one.
--
-- Returns a tenant's shelves, or everyone's for NULL, found by skipping through the two indexes.
CREATE OR REPLACE FUNCTION taskwell.shelves(of_tenant text)
RETURNS SETOF taskwell.shelf LANGUAGE plpgsql STABLE AS $$
DECLARE
    first_tenant CONSTANT text COLLATE "POSIX" := coalesce(of_tenant, '');
BEGIN
    RETURN QUERY
    WITH RECURSIVE straight (tenant, lane) AS (
        (SELECT t.tenant COLLATE "POSIX", t.lane COLLATE "POSIX" FROM taskwell.task t
          WHERE num_nulls(t.detour) = 1 AND t.tenant COLLATE "POSIX" >= first_tenant ORDER BY 1, 2 LIMIT 1)
        UNION ALL
        SELECT following.* FROM straight s, LATERAL (
            SELECT t.tenant COLLATE "POSIX", t.lane COLLATE "POSIX" FROM taskwell.task t
             WHERE num_nulls(t.detour) = 1
               AND (t.tenant COLLATE "POSIX", t.lane COLLATE "POSIX") > (s.tenant, s.lane)
             ORDER BY 1, 2 LIMIT 1) following
         WHERE s.tenant = coalesce(of_tenant, s.tenant)
    ), detoured (tenant, detour, lane, reason, undue) AS (
        (SELECT t.tenant COLLATE "POSIX", t.detour, t.lane, coalesce(t.reason, ''), t.due_at IS NULL
           FROM taskwell.task t
          WHERE t.detour IS NOT NULL AND t.tenant COLLATE "POSIX" >= first_tenant
          ORDER BY 1, 2, 3, 4, 5 LIMIT 1)
        UNION ALL
        SELECT following.* FROM detoured d, LATERAL (
            SELECT t.tenant COLLATE "POSIX", t.detour, t.lane, coalesce(t.reason, ''), t.due_at IS NULL
              FROM taskwell.task t
             WHERE t.detour IS NOT NULL
               AND (t.tenant COLLATE "POSIX", t.detour, t.lane, coalesce(t.reason, ''), t.due_at IS NULL)
                 > (d.tenant, d.detour, d.lane, d.reason, d.undue)
             ORDER BY 1, 2, 3, 4, 5 LIMIT 1) following
         WHERE d.tenant = coalesce(of_tenant, d.tenant)
    )
    SELECT s.tenant, NULL, s.lane COLLATE "C", NULL, NULL FROM straight s
     WHERE s.tenant = coalesce(of_tenant, s.tenant)
    UNION ALL
    SELECT * FROM detoured d WHERE d.tenant = coalesce(of_tenant, d.tenant);
END
$$;
