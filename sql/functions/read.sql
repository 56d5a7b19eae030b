-- Returns each task that exists.
CREATE OR REPLACE FUNCTION taskwell.read(keys taskwell.key[])
RETURNS TABLE (n integer, task taskwell.task) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT k.n, t
      FROM unnest(keys) k
      JOIN taskwell.task t ON t.id = k.id AND t.tenant = k.tenant;
END
$$;
