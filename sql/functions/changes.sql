-- Returns each task that is no longer as the caller knows it.
CREATE OR REPLACE FUNCTION taskwell.changes(ids text[], tenants text[], fences integer[], cancels boolean[])
RETURNS TABLE (fence integer, task taskwell.task) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT t.fence, t
      FROM (SELECT DISTINCT * FROM unnest(ids, tenants, fences, cancels)) k (id, tenant, fence, cancelled)
      JOIN taskwell.task t ON t.id = k.id AND t.tenant = k.tenant
     WHERE t.fence <> k.fence OR t.cancel_requested <> k.cancelled;
END
$$;
