-- The Running tasks of a lease. No index knows them, but their tickets are few and recent.
-- All Running tasks: SELECT t.* FROM taskwell.lease l, taskwell.running(l) t
CREATE OR REPLACE FUNCTION taskwell.running(holder taskwell.lease)
RETURNS SETOF taskwell.task LANGUAGE sql STABLE AS $$
    SELECT * FROM taskwell.task t
     WHERE t.owner = holder.id AND t.ticket >= holder.floor AND t.detour IS NULL AND t.finished_at IS NULL
    UNION ALL
    SELECT t.* FROM (SELECT DISTINCT ticket FROM unnest(holder.held) ticket WHERE ticket < holder.floor) held,
           LATERAL (SELECT * FROM taskwell.task t WHERE t.owner = holder.id AND t.ticket = held.ticket OFFSET 0) t
     WHERE t.detour IS NULL AND t.finished_at IS NULL
$$;
