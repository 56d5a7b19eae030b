-- What users may rely on. The state is spelled out, so that reading it needs no grant on a function.
CREATE OR REPLACE VIEW taskwell.tasks AS
SELECT tenant, id,
       coalesce(detour::text, CASE WHEN finished_at IS NULL THEN 'Running' ELSE 'Succeeded' END) AS state,
       result, error_code, error_message, reason,
       split_part(lane, '/', 1) AS kind, nullif(split_part(lane, '/', 2), '') AS target,
       order_id, labels, priority, cancel_requested, request_id,
       created_at, started_at, finished_at, due_at AS next_run_at, draft
  FROM taskwell.task;
