-- The only way for a task to come into being. Returns those that are new: an id that is taken is passed over.
--
-- A Running one is listed by its worker's commit. If there is any other, it `queues` that for `run_at` or after `delay_us`.
-- `head` is its place if it is due at once. Sort the tasks by key, against deadlocks.
CREATE OR REPLACE FUNCTION taskwell.insert(
    made_at timestamptz, queues boolean, expects timestamptz, tasks taskwell.new_task[])
RETURNS TABLE (id text, tenant text, head timestamptz, created_at timestamptz, placed_at timestamptz,
               started_at timestamptz, next_run_at timestamptz) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    steady timestamptz;
BEGIN
    IF queues THEN
        steady := taskwell.steady(expects) + (made_at - now());
    END IF;
    RETURN QUERY
    WITH new AS (
        INSERT INTO taskwell.task AS t (
            id, tenant, kind, target, state, draft, request_id, priority, order_id, notify, labels, relation, parent,
            announces, key, progress, reason, rewinds, traceparent, trouble, doubtful, cancel_requested, fence, runs, created_at, placed_at,
            started_at, by_wall, due_at)
        SELECT d.id, d.tenant, d.kind, d.target, d.state::taskwell.state, d.draft, d.request_id, d.priority,
               left(d.order_id, 500), d.notify, d.labels::jsonb, d.relation::taskwell.relation, d.parent,
               d.announces, d.key, d.progress, d.reason, nullif(d.rewinds, 0), d.traceparent, taskwell.trouble(d.state, d.reason),
               d.state = 'Unknown', false, 0, 0, made_at, now(),
               CASE WHEN d.state = 'Running' THEN made_at END, (d.run_at > made_at) IS TRUE,
               CASE WHEN d.state = 'Running' THEN NULL WHEN d.run_at > made_at THEN d.run_at
                    ELSE steady + d.delay_us * interval '1 us' END
          FROM unnest(tasks) d
            ON CONFLICT (id, tenant) DO NOTHING
        RETURNING t.due_at, t.state, t.priority, t.by_wall, t.tenant, t.kind, t.target, t.id, t.reason, t.started_at,
                  t.due_at <= steady AND NOT t.by_wall AS is_due
    )
    SELECT t.id, t.tenant, CASE WHEN t.is_due THEN t.due_at END, made_at, now(), t.started_at,
           CASE WHEN t.by_wall THEN t.due_at ELSE made_at + (t.due_at - steady) END
      FROM new t
     WHERE t.due_at IS NULL OR (
           SELECT taskwell.enqueue(array_agg((q.due_at, made_at, taskwell.stage(q.state, 0), q.priority, q.by_wall,
                                              q.tenant, q.kind, q.target, q.id, q.reason, q.is_due)::taskwell.place))
             FROM new q WHERE q.due_at IS NOT NULL) IS NOT NULL; -- runs once, if any is queued
END
$$;

-- Keeps retention from deleting a task while its retry is inserted.
CREATE OR REPLACE FUNCTION taskwell.keep_parent(task_id text, task_tenant text, placed timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM taskwell.task t WHERE t.id = task_id AND t.tenant = task_tenant AND t.placed_at = placed
        FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = 'the task to retry was deleted';
    END IF;
END
$$;
