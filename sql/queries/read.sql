-- Returns a row for each key, in their order. It is all NULL if there is no such task.
CREATE OR REPLACE FUNCTION taskwell.read(ids text[], tenants text[])
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT t.* FROM unnest(ids, tenants) WITH ORDINALITY k (id, tenant, n)
      LEFT JOIN LATERAL (SELECT * FROM taskwell.shown t WHERE t.id = k.id AND t.tenant = k.tenant OFFSET 0) t ON true
     ORDER BY k.n;
END
$$;

-- Returns each task that is no longer as the caller knows it.
CREATE OR REPLACE FUNCTION taskwell.changes(known taskwell.sighting[])
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT t.* FROM (SELECT DISTINCT * FROM unnest(known)) k
      JOIN taskwell.shown t ON taskwell.same_id(t.id, k.id) AND t.tenant = k.tenant
     WHERE t.fence <> k.fence OR t.cancel_requested <> k.cancel_requested;
END
$$;

-- Returns each task that has a probe's id, and whether it has the same draft.
CREATE OR REPLACE FUNCTION taskwell.compare(probes taskwell.probe[])
RETURNS TABLE (n integer, same boolean, task taskwell.shown) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT p.n, t.parent IS NOT DISTINCT FROM p.parent AND taskwell.same_draft(t.draft, p.draft),
           CASE WHEN NOT p.brief THEN t END
      FROM unnest(probes) p JOIN taskwell.shown t ON taskwell.same_id(t.id, p.id) AND t.tenant = p.tenant;
END
$$;
