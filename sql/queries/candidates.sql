-- The deliveries to a supplier that a callback may be about, in any tenant or state.
--
-- With a key, those are the ones whose stored key begins alike. A task that was sent before its supplier took
-- callbacks has none stored, so it is found by its order id, and the worker works its key out.
-- Without a key, two are enough to show that the order id is ambiguous.
CREATE OR REPLACE FUNCTION taskwell.candidates(supplier text, key_start text, of_order text)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT t.* FROM (
        (SELECT t.id, t.tenant FROM taskwell.task t
          WHERE t.key COLLATE "C" >= key_start AND t.key COLLATE "C" < key_start || 'g' AND t.announces IS NULL
            AND t.kind = 'deliver' AND t.target = supplier
          ORDER BY t.created_at DESC LIMIT 16)
        UNION ALL
        (SELECT t.id, t.tenant FROM taskwell.task t
          WHERE t.order_id = left(of_order, 500) AND t.kind = 'deliver' AND t.target = supplier
            AND (key_start IS NULL OR t.key IS NULL)
          ORDER BY t.finished_at DESC LIMIT CASE WHEN key_start IS NULL THEN 2 ELSE 16 END)) found,
        LATERAL (SELECT * FROM taskwell.shown t WHERE t.id = found.id AND t.tenant = found.tenant OFFSET 0) t;
END
$$;
