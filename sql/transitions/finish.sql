-- The only way to a terminal state, for tasks that are blocked or not in the queue. Like save(), it passes over a task
-- that has changed hands. After the tasks' rows come any with `news`: see follow().
CREATE OR REPLACE FUNCTION taskwell.finish(steps taskwell.step[])
RETURNS SETOF taskwell.saved LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    WITH ended AS (
        UPDATE taskwell.task t
           SET state = s.state::taskwell.state, finished_at = now(), due_at = NULL, fence = t.fence + 1,
               runs = t.runs + (s.started_at IS NOT NULL)::integer, started_at = coalesce(t.started_at, s.started_at),
               progress = s.progress, result = s.result, error_code = s.error_code, error_message = s.error_message,
               reason = s.reason, trouble = taskwell.trouble(s.state, s.reason), doubtful = false,
               rewinds_at_end = CASE WHEN s.state <> 'Succeeded' THEN taskwell.rewinds() END
          FROM unnest(steps) s
         WHERE taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant AND t.fence = s.fence AND t.placed_at = s.placed_at
           AND t.finished_at IS NULL
        RETURNING s.n, s.state, t.fence, t.runs, t.cancel_requested, t.placed_at,
                  CASE WHEN t.notify IS NOT NULL OR t.sequence IS NOT NULL OR t.deadline IS NOT NULL OR t.follows OR t.followed
                       THEN (t.id, t.tenant, t.created_at, t.notify, t.request_id, t.traceparent, t.sequence, t.deadline,
                             t.followed, s.started_at IS NULL)::taskwell.ending END AS ending,
                  CASE WHEN t.created_at < now() - taskwell.lateness()
                       THEN (now(), t.created_at, t.tenant)::taskwell.late_finish END AS late)
    SELECT e.n, NULL::timestamptz, e.state, e.fence, e.runs, e.cancel_requested, e.placed_at, now(), NULL::timestamptz,
           NULL::text
      FROM ended e
    UNION ALL
    SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
           taskwell.follow(nullif(ARRAY(SELECT e.ending FROM ended e WHERE (e.ending).id IS NOT NULL), '{}'))
     WHERE taskwell.note_late_finishes(nullif(ARRAY(SELECT e.late FROM ended e WHERE e.late IS NOT NULL), '{}')) IS NULL;
END
$$;
