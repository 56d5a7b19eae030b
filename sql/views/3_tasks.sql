-- What users may rely on. Finished tasks and each open state have a branch of their own, so that a query for one
-- state is spared the others' look-ups in the queue.
CREATE OR REPLACE VIEW taskwell.tasks AS
SELECT tenant, id, state::text, result, error_code, error_message, reason, kind, nullif(target, '') AS target,
       order_id, labels, priority, cancel_requested, request_id, created_at, started_at, finished_at,
       NULL::timestamptz AS next_run_at, draft
  FROM taskwell.task WHERE finished_at IS NOT NULL
UNION ALL
SELECT tenant, id, named, result, error_code, error_message, reason, kind, nullif(target, ''),
       order_id, labels, priority, cancel_requested, request_id, created_at,
       CASE WHEN started_at IS NULL AND named = 'Running'
            THEN (SELECT c.made_at FROM taskwell.listed c
                   WHERE (c.id, c.tenant, c.placed_at) = (t.id, t.tenant, t.placed_at) LIMIT 1)
            ELSE started_at END,
       finished_at, next_run_at, draft
  FROM (SELECT 'Queued' AS named, * FROM taskwell.standing WHERE finished_at IS NULL AND state = 'Queued'
        UNION ALL SELECT 'Running', * FROM taskwell.standing WHERE finished_at IS NULL AND state = 'Running'
        UNION ALL SELECT 'Unknown', * FROM taskwell.standing WHERE finished_at IS NULL AND state = 'Unknown') t;
