-- The only way to a terminal state, for tasks that are not in the queue. Like save(), it passes over a task that
-- has changed hands.
CREATE OR REPLACE FUNCTION taskwell.finish(steps taskwell.step[])
RETURNS SETOF taskwell.saved LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    UPDATE taskwell.task t
       SET state = s.state::taskwell.state, finished_at = now(), due_at = NULL, fence = t.fence + 1,
           runs = t.runs + (s.started_at IS NOT NULL)::integer, started_at = coalesce(t.started_at, s.started_at),
           progress = s.progress, result = s.result, error_code = s.error_code, error_message = s.error_message,
           reason = s.reason, trouble = taskwell.trouble(s.state, s.reason), doubtful = false,
           rewinds_at_end = CASE WHEN s.state <> 'Succeeded' THEN taskwell.rewinds() END
      FROM unnest(steps) s
     WHERE taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant AND t.fence = s.fence AND t.placed_at = s.placed_at
       AND t.finished_at IS NULL
    RETURNING s.n, CASE WHEN t.notify IS NOT NULL
                        THEN taskwell.announce(t.id, t.tenant, t.notify, t.request_id, t.traceparent, t.created_at) END,
              s.state, t.fence, t.runs, t.cancel_requested, t.placed_at, t.finished_at, NULL::timestamptz;
END
$$;

-- Queues the delivery that tells a finished task's `notify` webhook, and returns its place. It has no payload:
-- the worker that runs it renders the finished task, which never changes and is kept as long as its notice.
-- The key covers when that task was made, or a receiver would take the notice of a reused id for a repeat.
CREATE OR REPLACE FUNCTION taskwell.announce(
    task_id text, task_tenant text, webhook text, task_request text, trace text, made_at timestamptz)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    notice taskwell.new_task;
BEGIN
    notice.id := task_id || '~notify';
    notice.tenant := task_tenant;
    notice.kind := 'deliver';
    notice.target := webhook;
    notice.state := 'Queued';
    notice.draft := format('{"id":%s,"kind":"deliver","to":%s}', to_json(notice.id), to_json(webhook));
    notice.request_id := task_request;
    notice.traceparent := trace;
    notice.priority := 0;
    notice.delay_us := 0;
    notice.relation := 'notice';
    notice.parent := task_id;
    notice.announces := task_id;
    notice.key := left(encode(sha256(convert_to(
        json_build_array(task_tenant, notice.id, webhook, extract(epoch FROM made_at))::text, 'UTF8')), 'hex'), 32);
    RETURN (SELECT i.head FROM taskwell.insert(now(), true, NULL, ARRAY[notice]) i);
END
$$;
