-- Returns each task that is no longer as the caller knows it.
CREATE OR REPLACE FUNCTION taskwell.changes(known taskwell.sighting[])
RETURNS TABLE (fence integer, task taskwell.task) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT t.fence, t
      FROM (SELECT DISTINCT * FROM unnest(known)) k
      JOIN taskwell.task t ON t.id = k.id AND t.tenant = k.tenant
     WHERE t.fence <> k.fence OR t.cancel_requested <> k.cancel_requested;
END
$$;
