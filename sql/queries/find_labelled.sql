-- Finds tasks by label, newest first. The index of labels has no order, but it knows the periods in which each task was
-- created: see period_keys().

-- The periods that hold a tenant's tasks from `since` until `until`, latest first. Each is the longest that does not
-- overlap the one before. So they start short, and a common label is found in the first few.
CREATE OR REPLACE FUNCTION taskwell.periods(of_tenant text, since timestamptz, until timestamptz, shorter_than interval)
RETURNS TABLE (begins timestamptz, length interval, key interval[]) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE period (begins, length) AS (
        SELECT until, NULL::interval
        UNION ALL
        SELECT date_bin(longest.length, newest.created_at, 'epoch'), longest.length
          FROM period p,
               LATERAL (SELECT t.created_at FROM taskwell.task t
                         WHERE t.tenant COLLATE "POSIX" = of_tenant AND t.created_at >= since AND t.created_at < p.begins
                         ORDER BY t.created_at DESC LIMIT 1) newest,
               LATERAL (SELECT coalesce(max(l), '4 s') AS length FROM unnest('{2 min, 1 h, 48 h}'::interval[]) l
                         WHERE l < shorter_than AND newest.created_at < date_bin(l, p.begins, 'epoch')) longest)
    SELECT *, ARRAY[taskwell.period_key(length, begins)] FROM period WHERE length IS NOT NULL OFFSET 0
$$;

-- find_of_tenant() for a filter with labels, and under its planner settings. A period with far more matches than are
-- wanted is searched again in shorter ones, for which the last two arguments are.
CREATE OR REPLACE FUNCTION taskwell.find_labelled(
    f taskwell.filter, wanted integer, newest boolean, until timestamptz DEFAULT NULL,
    shorter_than interval DEFAULT '1 year')
RETURNS taskwell.match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Then the planner may use the index of that state, lane or account instead.
    is_narrow CONSTANT boolean := num_nonnulls(taskwell.trouble_sought(f), f.target, f.account) > 0;
    too_many CONSTANT integer := wanted + CASE WHEN newest THEN 1000 ELSE 0 END;
    periods refcursor; -- a FOR loop would search some ahead of need
    period record;
    matches taskwell.match[] := '{}';
BEGIN
    IF until IS NULL THEN
        SELECT max(t.created_at) + interval '1 us' INTO until FROM taskwell.task t
         WHERE t.tenant COLLATE "POSIX" = f.tenant AND t.created_at <= f.cursor_at;
    END IF;
    OPEN periods NO SCROLL FOR
    SELECT p.begins, p.length, ARRAY(
               SELECT (t.id, t.created_at)::taskwell.match FROM taskwell.matching(f) t
                WHERE taskwell.period_keys(t.created_at) @> p.key
                  AND (NOT is_narrow OR (t.tenant COLLATE "POSIX" = f.tenant AND t.created_at >= p.begins
                                         AND t.created_at < p.begins + p.length))
                LIMIT CASE WHEN p.length > '4 s' OR NOT newest THEN too_many END) AS matches
      FROM taskwell.periods(f.tenant, f.since, until, shorter_than) p;
    WHILE cardinality(matches) < wanted LOOP
        FETCH periods INTO period;
        EXIT WHEN NOT FOUND;
        IF newest AND period.length > '4 s' AND cardinality(period.matches) = too_many THEN
            period.matches := taskwell.find_labelled(f, wanted - cardinality(matches), newest,
                                                     period.begins + period.length, period.length);
        END IF;
        matches := matches || period.matches;
    END LOOP;
    CLOSE periods;
    RETURN matches;
END
$$;
