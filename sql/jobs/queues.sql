-- A tenant's queues by name, or everyone's for NULL, the fullest first. `workers` is how many were seen lately.
CREATE OR REPLACE FUNCTION taskwell.queues(of_tenant text, most integer)
RETURNS TABLE (tenant text, name text, paused boolean, queued bigint, ready bigint, running bigint, unknown bigint,
               oldest_us bigint, workers bigint) LANGUAGE plpgsql STABLE
SET enable_seqscan = on SET max_parallel_workers_per_gather = 0 SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    steady CONSTANT timestamptz := taskwell.steady(NULL);
BEGIN
    RETURN QUERY
    SELECT o.tenant, o.name, bool_or(o.what = 'paused'),
           coalesce(sum(o.count) FILTER (WHERE o.what = 'queued'), 0)::bigint,
           coalesce(sum(o.count) FILTER (WHERE o.what = 'ready'), 0)::bigint,
           coalesce(sum(o.count) FILTER (WHERE o.what = 'running'), 0)::bigint,
           coalesce(sum(o.count) FILTER (WHERE o.what = 'unknown'), 0)::bigint,
           (extract(epoch FROM greatest(max(o.age), '0')) * 1e6)::bigint,
           coalesce(sum(o.count) FILTER (WHERE o.what = 'workers'), 0)::bigint
      FROM (SELECT q.tenant, q.target AS name, CASE q.stage WHEN 2 THEN 'unknown' ELSE 'queued' END AS what,
                   count(*), NULL::interval AS age
              FROM taskwell.waiting q WHERE q.kind = 'job' AND (of_tenant IS NULL OR q.tenant = of_tenant)
             GROUP BY q.tenant, q.target, q.stage
            UNION ALL
            SELECT q.tenant, q.target, 'ready', count(*), CASE WHEN q.by_wall THEN now() ELSE steady END - min(q.due_at)
              FROM taskwell.ready q WHERE q.kind = 'job' AND q.stage < 2 AND (of_tenant IS NULL OR q.tenant = of_tenant)
             GROUP BY q.tenant, q.target, q.by_wall
            UNION ALL
            SELECT h.tenant, h.queue, 'running', 1, NULL FROM taskwell.held h
            UNION ALL
            SELECT t.tenant, t.target, 'unknown', 1, NULL FROM taskwell.unresolved_jobs(of_tenant) t
            UNION ALL
            SELECT w.tenant, w.queue, 'workers', 1, NULL FROM taskwell.workers_seen w
            UNION ALL
            SELECT p.tenant, p.name, 'paused', 0, NULL FROM taskwell.paused_queue p) o
     WHERE of_tenant IS NULL OR o.tenant = of_tenant
     GROUP BY o.tenant, o.name
     ORDER BY CASE WHEN of_tenant IS NULL THEN sum(o.count) FILTER (WHERE o.what <> 'ready') END DESC, o.tenant, o.name
     LIMIT most;
END
$$;

-- Apart, so that its plan can never be to read all tasks.
CREATE OR REPLACE FUNCTION taskwell.unresolved_jobs(of_tenant text)
RETURNS TABLE (tenant text, target text) LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT t.tenant, t.target FROM taskwell.task t
     WHERE t.trouble = 'Unknown' AND t.due_at IS NULL AND (t.kind = 'job') IS TRUE
       AND (of_tenant IS NULL OR t.tenant = of_tenant);
END
$$;

-- The latest workers of each of a tenant's queues, by queue.
CREATE OR REPLACE FUNCTION taskwell.queue_workers(of_tenant text, most_queues integer, most_each integer)
RETURNS TABLE (queue text, name text, seen_at timestamptz, running bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT w.queue, w.name, w.seen_at, w.running
      FROM (SELECT w.*, dense_rank() OVER (ORDER BY w.queue) AS queue_rank,
                   row_number() OVER (PARTITION BY w.queue ORDER BY w.seen_at DESC) AS rank
              FROM taskwell.workers_seen w WHERE w.tenant = of_tenant) w
     WHERE w.queue_rank <= most_queues AND w.rank <= most_each ORDER BY w.queue, w.name;
END
$$;

-- Returns false, and does nothing, if the tenant has paused `most` others.
CREATE OR REPLACE FUNCTION taskwell.pause_queue(of_tenant text, of_queue text, pausing boolean, most integer)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF pausing THEN
        IF (SELECT count(*) FROM taskwell.paused_queue p WHERE p.tenant = of_tenant AND p.name <> of_queue) >= most THEN
            RETURN false;
        END IF;
        INSERT INTO taskwell.paused_queue VALUES (of_tenant, of_queue) ON CONFLICT DO NOTHING;
        RETURN true;
    END IF;

    DELETE FROM taskwell.paused_queue p WHERE p.tenant = of_tenant AND p.name = of_queue;
    IF FOUND THEN -- each level's first job arrives anew, so that polls wake the takes that wait
        UPDATE taskwell.ready q SET xid = DEFAULT WHERE q.ctid = ANY (ARRAY(
            SELECT (SELECT r.ctid FROM taskwell.ready r
                     WHERE (r.tenant, r.kind, r.target, r.stage, r.priority) = (of_tenant, 'job', of_queue, l.stage, l.priority)
                     ORDER BY r.due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
              FROM unnest(taskwell.queue_levels(of_tenant, of_queue)) l));
        PERFORM pg_notify('taskwell', '');
    END IF;
    RETURN true;
END
$$;
