-- Queues the deliveries :prefix-:first to :prefix-:last for the supplier "paused", all of them due.
WITH task AS (
    INSERT INTO taskwell.task (id, tenant, kind, target, draft, order_id, state, created_at, placed_at, due_at,
                               fence, runs, priority, by_wall, doubtful, cancel_requested)
    SELECT id, 'default', 'deliver', 'paused',
           '{"id":"' || id || '","kind":"deliver","to":"paused","order_id":"' || id || '","payload":{"order_id":"'
               || id || '","sku":"A-1","qty":3}}',
           id, 'Queued', clock_timestamp(), now(), clock_timestamp(), 0, 0, 0, false, false, false
      FROM (SELECT :'prefix' || '-' || generate_series(:first, :last) AS id) ids
    RETURNING due_at, created_at, priority, by_wall, tenant, kind, target, id)
INSERT INTO taskwell.ready (due_at, created_at, priority, by_wall, tenant, kind, target, id, stage)
SELECT *, 0 FROM task;
