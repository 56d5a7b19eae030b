-- Stores :prefix-:first to :prefix-:last in a store of format 1: half echo, half deliveries to the sink.
-- One in a hundred is queued, and the others succeeded.
INSERT INTO taskwell.task (id, tenant, lane, draft, order_id, result, owner, ticket, detour,
                           created_at, started_at, finished_at, due_at,
                           fence, starts, priority, doubtful, cancel_requested)
SELECT id, 'default', CASE WHEN echoes THEN 'echo' ELSE 'deliver/sink' END,
       CASE WHEN echoes THEN '{"id":"' || id || '","text":"hello"}'
            ELSE '{"id":"' || id || '","kind":"deliver","to":"sink","order_id":"' || id
                 || '","payload":{"order_id":"' || id || '","sku":"A-1","qty":3}}' END,
       CASE WHEN NOT echoes THEN id END, CASE WHEN ran THEN 'S-' || id END,
       CASE WHEN ran THEN 1 END, CASE WHEN ran THEN n / 16 END, CASE WHEN NOT ran THEN 'Queued' END::taskwell.detour,
       at, CASE WHEN ran THEN at END, CASE WHEN ran THEN at END, CASE WHEN NOT ran THEN at END,
       ran::integer, ran::integer, 0, false, false
  FROM (SELECT n, :'prefix' || '-' || lpad(n::text, 9, '0') AS id, n % 2 = 0 AS echoes, n % 100 <> 1 AS ran,
               now() - interval '30 days' + n * interval '1 millisecond' AS at
          FROM (SELECT generate_series(:first, :last) AS n) numbers) made;
