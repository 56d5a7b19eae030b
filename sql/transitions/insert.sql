-- The only way for a task to come into being. Returns those that are new: an id that is taken is passed over.
--
-- A Running one is listed by its worker's commit. If there is any other, it `queues` that for `run_at` or after `delay_us`.
-- `head` is its place if it is due at once. Sort the tasks by key, against deadlocks.
--
-- Tasks with `after`, `sequence` or a deadline must come through insert_in_flow(), which queues those that are `blocked`.
CREATE OR REPLACE FUNCTION taskwell.insert(
    made_at timestamptz, queues boolean, expects timestamptz, tasks taskwell.new_task[])
RETURNS TABLE (id text, tenant text, head timestamptz, created_at timestamptz, placed_at timestamptz,
               started_at timestamptz, next_run_at timestamptz, deadline timestamptz, sequence text,
               blocked taskwell.place) LANGUAGE plpgsql AS $$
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
            announces, key, progress, reason, rewinds, traceparent, trouble, doubtful, cancel_requested, fence, runs,
            created_at, placed_at, started_at, by_wall, due_at, sequence, follows, fills, deadline, padding, account)
        SELECT d.id, d.tenant, d.kind, d.target, d.state::taskwell.state, d.draft, d.request_id, d.priority,
               left(d.order_id, 500), d.notify, d.labels::jsonb, d.relation::taskwell.relation, d.parent,
               d.announces, d.key, d.progress, d.reason, nullif(d.rewinds, 0), d.traceparent,
               taskwell.trouble(d.state, d.reason), d.state = 'Unknown', false, 0, 0, made_at, now(),
               CASE WHEN d.state = 'Running' THEN made_at END, (d.run_at > made_at) IS TRUE,
               CASE WHEN d.state = 'Running' THEN NULL WHEN d.run_at > made_at THEN d.run_at
                    ELSE steady + d.delay_us * interval '1 us' END,
               d.sequence, CASE WHEN d.after IS NOT NULL THEN true END, CASE WHEN d.fills THEN true END,
               coalesce(d.deadline, made_at + d.deadline_us * interval '1 us'),
               CASE WHEN octet_length(d.draft) BETWEEN 700 AND 2048 THEN repeat(' ', 2048) END, d.account
          FROM unnest(tasks) d
            ON CONFLICT (id, tenant) DO NOTHING
        RETURNING t.id, t.tenant, t.started_at, t.due_at, t.by_wall, t.deadline, t.sequence,
                  t.follows IS NOT NULL OR t.sequence IS NOT NULL AS is_blocked,
                  CASE WHEN t.due_at IS NOT NULL
                       THEN (t.due_at, made_at, taskwell.stage(t.state, 0), t.priority, t.by_wall, t.tenant, t.kind,
                             t.target, t.id, t.reason, t.due_at <= steady AND NOT t.by_wall)::taskwell.place END AS place
    )
    SELECT t.id, t.tenant, CASE WHEN (t.place).is_due AND NOT t.is_blocked THEN t.due_at END, made_at, now(), t.started_at,
           CASE WHEN t.by_wall THEN t.due_at ELSE made_at + (t.due_at - steady) END, t.deadline, t.sequence,
           CASE WHEN t.is_blocked THEN t.place END
      FROM new t
     WHERE t.due_at IS NULL OR t.is_blocked OR (
           SELECT taskwell.enqueue(array_agg(q.place)) FROM new q
            WHERE q.due_at IS NOT NULL AND NOT q.is_blocked) IS NOT NULL; -- runs once, if any is queued
END
$$;
