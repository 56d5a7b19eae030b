-- Stores :prefix-:first to :prefix-:last as tasks that succeeded: half echo, half deliveries to the sink.
-- The numbers are padded, because an index grows fastest at its end.
INSERT INTO taskwell.task (id, tenant, kind, target, draft, order_id, result, state,
                           created_at, placed_at, started_at, finished_at,
                           fence, runs, priority, by_wall, doubtful, cancel_requested)
SELECT id, 'default', CASE WHEN echoes THEN 'echo' ELSE 'deliver' END, CASE WHEN echoes THEN '' ELSE 'sink' END,
       CASE WHEN echoes THEN '{"id":"' || id || '","text":"hello"}'
            ELSE '{"id":"' || id || '","kind":"deliver","to":"sink","order_id":"' || id
                 || '","payload":{"order_id":"' || id || '","sku":"A-1","qty":3}}' END,
       CASE WHEN NOT echoes THEN id END, CASE WHEN echoes THEN 'completed:' ELSE 'S-' END || id,
       'Succeeded', at, at, at, at, 1, 1, 0, false, false, false
  FROM (SELECT n, :'prefix' || '-' || lpad(n::text, 9, '0') AS id, n % 2 = 0 AS echoes,
               now() - interval '30 days' + n * interval '1 millisecond' AS at
          FROM (SELECT generate_series(:first, :last) AS n) numbers) made;
