-- Queues the deliveries :prefix-:first to :prefix-:last for the supplier "paused", all of them due.
INSERT INTO taskwell.task (id, tenant, lane, draft, order_id, created_at, due_at, detour,
                           fence, starts, priority, doubtful, cancel_requested)
SELECT id, 'default', 'deliver/paused',
       '{"id":"' || id || '","kind":"deliver","to":"paused","order_id":"' || id || '","payload":{"order_id":"'
           || id || '","sku":"A-1","qty":3}}',
       id, clock_timestamp(), clock_timestamp(), 'Queued', 0, 0, 0, false, false
  FROM (SELECT :'prefix' || '-' || generate_series(:first, :last) AS id) ids;
