-- What a worker reads of a task. It goes by the columns' names.
CREATE OR REPLACE VIEW taskwell.shown AS
SELECT tenant, id, kind, target, request_id, draft, parent, relation, announces, key, state, result, error_code,
       error_message, reason, cancel_requested, doubtful, fence, runs, rewinds, created_at, placed_at, started_at,
       finished_at, next_run_at, traceparent, contradicted,
       CASE WHEN state = 'Running' AND kind = 'job' THEN taskwell.held_progress(id, tenant, progress)
            WHEN progress IS NULL AND state = 'Running' AND target <> '' AND rewinds IS NULL
            THEN taskwell.opening_progress(id, tenant, placed_at, kind, target) ELSE progress END AS progress,
       rewinds_at_end IS NOT NULL AND taskwell.is_retried(id, tenant) AS retried,
       CASE WHEN rewinds_at_end IS NOT NULL THEN taskwell.rewind_since(rewinds_at_end, kind, target)
       END AS rewind_since_end,
       deadline, CASE WHEN blocked THEN taskwell.waiting_for(id, tenant) END AS waiting_for
  FROM taskwell.standing;
