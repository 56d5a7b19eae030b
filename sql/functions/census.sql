-- The tasks that wait, over all tenants.
CREATE OR REPLACE FUNCTION taskwell.census(
    OUT queued bigint, OUT unknown bigint, OUT needs_person bigint, OUT oldest_due_us bigint)
LANGUAGE plpgsql STABLE SET max_parallel_workers_per_gather = 0 AS $$
BEGIN
    SELECT count(*) FILTER (WHERE t.detour = 'Unknown'),
           count(*) FILTER (WHERE t.detour = 'Unknown' AND t.due_at IS NULL),
           count(*) FILTER (WHERE t.detour = 'Queued')
      INTO unknown, needs_person, queued
      FROM taskwell.task t WHERE t.detour IN ('Queued', 'Unknown');
    SELECT extract(epoch FROM now() - least(min(h.due_at), now())) * 1000000
      INTO oldest_due_us FROM taskwell.heads() h;
END
$$;
