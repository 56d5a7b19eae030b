-- Commits each task's next step, if the task still has the fence that its writer knows. No row comes back for
-- one that has changed hands or was cancelled. A NULL detour means Running, or Succeeded if it `ends`.
--
-- A task that is parked with no delay keeps its place at the head of the queue. One that is parked as Queued
-- after a cancel was requested is Cancelled, just as if the cancel had come a moment later.
CREATE OR REPLACE FUNCTION taskwell.save(steps taskwell.step[])
RETURNS TABLE (n integer, cancelled boolean, due timestamptz, announced boolean) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    UPDATE taskwell.task t
       SET fence = t.fence + 1, doubtful = s.doubtful, progress = s.progress, result = s.result,
           error_code = s.error_code, error_message = s.error_message, reason = s.reason,
           detour = CASE WHEN s.detour = 'Queued' AND t.cancel_requested THEN 'Cancelled'
                         ELSE s.detour::taskwell.detour END,
           finished_at = CASE WHEN s.ends OR (s.detour = 'Queued' AND t.cancel_requested) THEN now() END,
           due_at = CASE WHEN s.detour = 'Queued' AND t.cancel_requested THEN NULL
                         WHEN s.delay_us = 0 THEN t.created_at
                         ELSE now() + s.delay_us * interval '1 microsecond' END
      FROM unnest(steps) s
     WHERE t.id = s.id AND t.tenant = s.tenant
       AND t.fence = s.fence AND t.created_at = s.created_at -- a pruned id may be in use again
    RETURNING s.n, t.cancel_requested, t.due_at,
              CASE WHEN t.notify IS NOT NULL AND t.finished_at IS NOT NULL
                   THEN taskwell.announce(t.id, t.tenant, t.notify, t.request_id) END;
END
$$;
