-- What users may rely on.
CREATE OR REPLACE VIEW taskwell.tasks AS
SELECT tenant, id, state, result, error_code, error_message, reason, kind, nullif(target, '') AS target, order_id,
       labels, priority, cancel_requested, request_id, created_at,
       CASE WHEN started_at IS NULL AND state = 'Running'
            THEN (SELECT c.made_at FROM taskwell.listed c
                   WHERE (c.id, c.tenant, c.placed_at) = (t.id, t.tenant, t.placed_at) LIMIT 1)
            ELSE started_at END AS started_at,
       finished_at, next_run_at, draft
  FROM taskwell.standing t;
