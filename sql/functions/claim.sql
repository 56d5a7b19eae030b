-- Takes up to `wanted` due tasks from each lane, the highest priority first and none below `lowest`.
-- At the priority `known` it starts from `since`, and so steps over the dead index entries of earlier claims.
--
-- Returns each task with its place in the queue. If a lane falls short while it has lower priorities, a row
-- without a task names the next. The first claim of a task is also its first intent to act: see `doubtful`.
CREATE OR REPLACE FUNCTION taskwell.claim(lease_id bigint, lease_ticket bigint, demands taskwell.demand[])
RETURNS TABLE (n integer, level smallint, due timestamptz, task taskwell.task) LANGUAGE plpgsql AS $$
DECLARE
    d taskwell.demand;
    missing integer;
    taken integer;
    earliest timestamptz;
BEGIN
    FOREACH d IN ARRAY demands LOOP
        n := d.n;
        missing := d.wanted;
        level := 32767;
        earliest := '-infinity';
        WHILE missing > 0 LOOP
            SELECT t.priority INTO level FROM taskwell.task t
             WHERE t.lane = d.lane AND t.priority < level AND t.due_at IS NOT NULL
             ORDER BY t.priority DESC LIMIT 1;
            EXIT WHEN NOT FOUND;
            IF earliest > '-infinity' THEN -- before a lower priority, see whether `since` missed any
                level := d.known;
                earliest := '-infinity';
            ELSIF level < d.lowest THEN
                RETURN NEXT;
                EXIT;
            ELSIF level = d.known THEN
                earliest := d.since;
            END IF;

            RETURN QUERY
            UPDATE taskwell.task t
               SET owner = lease_id, ticket = lease_ticket, fence = t.fence + 1, starts = t.starts + 1,
                   started_at = coalesce(t.started_at, now()), detour = NULL, due_at = NULL, reason = NULL,
                   doubtful = t.detour = 'Unknown' OR (t.starts = 0 AND d.doubtful)
              FROM (SELECT w.ctid, w.due_at FROM taskwell.task w
                     WHERE w.lane = d.lane AND w.priority = level AND w.due_at BETWEEN earliest AND now()
                     ORDER BY w.due_at LIMIT missing FOR NO KEY UPDATE SKIP LOCKED) waiting
             WHERE t.ctid = waiting.ctid
            RETURNING d.n, level, waiting.due_at, t;
            GET DIAGNOSTICS taken = ROW_COUNT;
            missing := missing - taken;
        END LOOP;
    END LOOP;
END
$$;
