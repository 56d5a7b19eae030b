-- The latest order that this supplier itself confirmed at this address, in that span of time and in any tenant.
CREATE OR REPLACE FUNCTION taskwell.control(
    of_kind text, of_target text, address text, since timestamptz, before timestamptz)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE user_of (tenant) AS (
        SELECT '' COLLATE "POSIX"
        UNION ALL
        SELECT following.* FROM user_of u, LATERAL (
            SELECT t.tenant COLLATE "POSIX" FROM taskwell.task t
             WHERE t.target COLLATE "POSIX" = of_target AND t.kind COLLATE "POSIX" = of_kind
               AND t.tenant COLLATE "POSIX" > u.tenant ORDER BY 1 LIMIT 1) following
    ), latest AS (
        SELECT found.* FROM user_of u, LATERAL (
            SELECT t.id, t.tenant, t.finished_at FROM taskwell.task t
             WHERE t.target COLLATE "POSIX" = of_target AND t.kind COLLATE "POSIX" = of_kind
               AND t.tenant COLLATE "POSIX" = u.tenant AND t.created_at <= before
               AND t.finished_at BETWEEN coalesce(since, '-infinity') AND before
               AND CASE WHEN t.state = 'Succeeded' THEN t.progress::json ->> 'confirmed_by' IN (address, '*') END
             ORDER BY t.created_at DESC LIMIT 1) found
         ORDER BY found.finished_at DESC LIMIT 1
    )
    SELECT t.* FROM latest JOIN taskwell.shown t ON t.id = latest.id AND t.tenant = latest.tenant;
END
$$;
