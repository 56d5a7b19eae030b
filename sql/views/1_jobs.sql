-- The progress of a job that is held: that of its record, wrapped in what is known of the run.
CREATE OR REPLACE FUNCTION taskwell.with_run(past text, run text, reported text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '{"held":{' || run || ',"progress":' || coalesce(reported, 'null') || '},"past":'
           || coalesce(past, 'null') || '}'
$$;

-- What a worker reads of a job to decide about it. It is cheaper than `shown`, since it does
-- not look into the queue.
CREATE OR REPLACE VIEW taskwell.job AS
SELECT t.id, t.tenant, t.kind, t.target, t.request_id, t.draft, t.parent, t.relation::text, t.traceparent,
       t.result, t.reason, t.cancel_requested, t.fence, t.runs, t.created_at, t.placed_at, t.deadline,
       CASE WHEN h.id IS NULL THEN t.state::text ELSE 'Running' END AS state,
       coalesce(taskwell.with_run(t.progress, h.run, h.progress), t.progress) AS progress,
       coalesce(t.started_at, h.taken_at) AS started_at
  FROM taskwell.task t LEFT JOIN LATERAL (
       SELECT * FROM taskwell.held h WHERE h.id = t.id AND h.tenant = t.tenant OFFSET 0) h ON true;

-- The same progress for the view `shown`, with the lease's end by the wall clock.
CREATE OR REPLACE FUNCTION taskwell.held_progress(task_id text, task_tenant text, past text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((
        SELECT taskwell.with_run(past, h.run || ',"ends_at":' || (extract(epoch FROM now()) * 1e6)::bigint
                                       + h.ends_us - taskwell.lease_time(taskwell.steady(NULL)), h.progress)
          FROM taskwell.held h WHERE h.id = task_id AND h.tenant = task_tenant), past);
END
$$;

-- The workers that have asked for jobs lately, or hold some.
CREATE OR REPLACE VIEW taskwell.workers_seen AS
SELECT w.tenant, w.queue, w.name, max(w.seen_at) AS seen_at, sum(w.running) AS running
  FROM (SELECT tenant, queue, name, seen_at, 0 AS running FROM taskwell.taker
        UNION ALL
        SELECT h.tenant, h.queue, coalesce(h.worker, 'unnamed'),
               now() - greatest((SELECT c.elapsed_us FROM taskwell.lease_clock c WHERE c.one) - h.ends_us + h.lease_us, 0)
                       * interval '1 us', 1
          FROM taskwell.held h) w
 GROUP BY w.tenant, w.queue, w.name;
