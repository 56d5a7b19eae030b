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
            SELECT t.id, t.tenant, t.finished_at FROM (
                SELECT * FROM taskwell.task t
                 WHERE t.target COLLATE "POSIX" = of_target AND t.kind COLLATE "POSIX" = of_kind
                   AND t.tenant COLLATE "POSIX" = u.tenant AND t.created_at <= before
                   AND t.state = 'Succeeded' AND t.finished_at <= before
                 ORDER BY t.created_at DESC LIMIT 5000) t -- or a new address would have it read all history
             WHERE t.finished_at >= coalesce(since, '-infinity')
               AND t.progress::json ->> 'confirmed_by' IN (address, '*')
             LIMIT 1) found
         ORDER BY found.finished_at DESC LIMIT 1
    )
    SELECT t.* FROM latest JOIN taskwell.shown t ON taskwell.same_id(t.id, latest.id) AND t.tenant = latest.tenant;
END
$$;
