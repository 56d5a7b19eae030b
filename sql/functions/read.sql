-- Returns each task that exists.
CREATE OR REPLACE FUNCTION taskwell.read(ids text[], tenants text[])
RETURNS TABLE (n integer, task taskwell.task) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT k.n, t
      FROM (SELECT generate_series(1, cardinality(ids)) n, unnest(ids) id, unnest(tenants) tenant) k
      JOIN taskwell.task t ON t.id = k.id AND t.tenant = k.tenant;
END
$$;
