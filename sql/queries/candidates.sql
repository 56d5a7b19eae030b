-- The deliveries to a supplier that each callback may be about, in any tenant or state.
--
-- With a key, those are the ones whose stored key begins alike. A task that was sent before its supplier took
-- callbacks has none stored, so it is found by its order id, and the worker works its key out.
-- Without a key, two are enough to show that the order id is ambiguous.
CREATE OR REPLACE FUNCTION taskwell.candidates(callbacks taskwell.callback[])
RETURNS TABLE (n integer, task taskwell.shown) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT c.n, shown.t FROM unnest(callbacks) c, LATERAL (
        (SELECT t.id, t.tenant FROM taskwell.task t
          WHERE t.key COLLATE "C" >= c.key_start AND t.key COLLATE "C" < c.key_start || 'g' AND t.announces IS NULL
            AND t.kind = 'deliver' AND t.target = c.supplier
          ORDER BY t.created_at DESC LIMIT 16)
        UNION ALL
        (SELECT t.id, t.tenant FROM taskwell.task t
          WHERE t.order_id = left(c.order_id, 500) AND t.kind = 'deliver' AND t.target = c.supplier
            AND (c.key_start IS NULL OR t.key IS NULL)
          ORDER BY t.finished_at DESC LIMIT CASE WHEN c.key_start IS NULL THEN 2 ELSE 16 END)) found,
        LATERAL (SELECT t FROM taskwell.shown t WHERE t.id = found.id AND t.tenant = found.tenant OFFSET 0) shown;
END
$$;
