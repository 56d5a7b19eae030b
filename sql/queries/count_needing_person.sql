-- The suppliers with the most tasks that only a person can resolve, over all tenants.
CREATE OR REPLACE FUNCTION taskwell.count_needing_person(most integer)
RETURNS TABLE (supplier text, tasks bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT t.target, count(*) FROM taskwell.task t
     WHERE t.trouble = 'Unknown' AND t.due_at IS NULL AND (t.kind = 'deliver') IS TRUE
     GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT most;
END
$$;
