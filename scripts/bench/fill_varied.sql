-- Fills an empty store with :tasks tasks of all sorts, made over the last 30 days.
--
-- 40% are echo tasks and the rest go to 40 suppliers, some far busier than others. About 74% succeeded, 17%
-- are queued (one supplier's newest among them), and the rest failed, were cancelled or are Unknown.
-- Labels range from half of all tasks down to one. They came in batches of up to 1,000 with one creation time.
-- One in a hundred finished up to five days after that.
SELECT setseed(0.5);

INSERT INTO taskwell.task (id, tenant, kind, target, draft, created_at, placed_at, finished_at, due_at, state,
                           reason, trouble, result, order_id, labels, rewinds_at_end, doubtful,
                           fence, runs, priority, by_wall, cancel_requested)
SELECT 't' || n, 'default', CASE WHEN supplier IS NULL THEN 'echo' ELSE 'deliver' END, coalesce(supplier, ''),
       json_strip_nulls(json_build_object(
           'id', 't' || n, 'kind', CASE WHEN supplier IS NULL THEN 'echo' ELSE 'deliver' END, 'text', 'listed',
           'to', supplier, 'order_id', order_id, 'labels', labels,
           'payload', CASE WHEN supplier IS NOT NULL THEN json_build_object('sku', md5(n::text)) END))::text,
       created_at, created_at,
       CASE WHEN state IN ('Succeeded', 'Failed', 'Cancelled')
            THEN least(now(), created_at + CASE WHEN n % 100 = 1 THEN n % 7200 ELSE 0 END * interval '1 minute') END,
       CASE WHEN state = 'Queued' OR (state = 'Unknown' AND n % 3 > 0) THEN now() + interval '1 day' END,
       state::taskwell.state,
       reason, taskwell.trouble(state, reason),
       CASE WHEN state = 'Succeeded' THEN 'completed:t' || n END,
       order_id, labels, CASE WHEN state IN ('Failed', 'Cancelled') THEN 0 END, state = 'Unknown',
       1, 0, 0, false, false
  FROM (SELECT n, supplier, CASE WHEN supplier IS NOT NULL THEN 'o' || n / 2 END AS order_id,
               now() - interval '30 days' * (1 - (n - CASE WHEN n / 1000 % 10 = 0 THEN n % 1000 ELSE 0 END)::float
                                                 / :tasks) AS created_at,
               CASE WHEN supplier = 's0' AND n > 0.7 * :tasks THEN 'Queued'
                    WHEN dice < 0.78 THEN 'Succeeded' WHEN dice < 0.90 THEN 'Queued'
                    WHEN dice < 0.96 THEN 'Failed' WHEN dice < 0.98 OR supplier IS NULL THEN 'Cancelled'
                    ELSE 'Unknown' END AS state,
               CASE WHEN n % 4 > 0 THEN jsonb_strip_nulls(jsonb_build_object(
                   'region', CASE WHEN n % 4 = 1 THEN 'us' ELSE 'eu' END, 'shop', (n % 101)::text,
                   'customer', (n % 20011)::text, 'campaign', CASE WHEN n < 0.02 * :tasks THEN 'spring' END,
                   'version', CASE WHEN n < 0.3 * :tasks THEN '1' END,
                   'ticket', CASE WHEN n = 4321 THEN 'once' END)) END AS labels
          FROM (SELECT n, random() AS dice,
                       CASE WHEN random() < 0.6 THEN 's' || floor(40 * random() ^ 3) END AS supplier
                  FROM generate_series(1, :tasks) n) drawn) made,
       LATERAL (SELECT CASE WHEN supplier IS NULL OR state IN ('Succeeded', 'Cancelled') THEN NULL
                            WHEN n % 50000 = 7 THEN 'tls_failed'
                            ELSE (ARRAY['read_timeout', 'http_503', 'connect_failed'])[1 + n / 3 % 3] END
                       AS reason) why;

INSERT INTO taskwell.later (due_at, created_at, stage, priority, by_wall, tenant, kind, target, id, reason)
SELECT due_at, created_at, taskwell.stage(state, runs), priority, by_wall, tenant, kind, target, id, reason
  FROM taskwell.task WHERE due_at IS NOT NULL;

INSERT INTO taskwell.late_finish
SELECT DISTINCT date_trunc('minute', finished_at), date_trunc('second', created_at), tenant
  FROM taskwell.task WHERE finished_at > created_at + taskwell.lateness();
