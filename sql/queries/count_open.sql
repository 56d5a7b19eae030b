-- The tasks that wait, over all tenants.
CREATE OR REPLACE FUNCTION taskwell.count_open(
    OUT queued bigint, OUT unknown bigint, OUT needs_person bigint, OUT oldest_due_us bigint)
LANGUAGE plpgsql STABLE SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    steady CONSTANT timestamptz := taskwell.steady(NULL);
BEGIN
    SELECT count(*) FILTER (WHERE q.stage < 2), count(*) FILTER (WHERE q.stage = 2),
           coalesce(extract(epoch FROM greatest(now() - min(q.due_at) FILTER (WHERE q.by_wall),
                                                steady - min(q.due_at) FILTER (WHERE NOT q.by_wall), '0')), 0) * 1e6
      INTO queued, unknown, oldest_due_us
      FROM taskwell.waiting q;
    SELECT count(*) INTO needs_person FROM taskwell.task t WHERE t.trouble = 'Unknown' AND t.due_at IS NULL;
    unknown := unknown + needs_person;
END
$$;
