-- The first waiting task of each lane and priority, found by skipping through the index.
CREATE OR REPLACE FUNCTION taskwell.heads()
RETURNS TABLE (lane text, priority smallint, due_at timestamptz) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE head AS (
        (SELECT t.lane, t.priority, t.due_at FROM taskwell.task t
          WHERE t.due_at IS NOT NULL ORDER BY 1, 2, 3 LIMIT 1)
        UNION ALL
        SELECT following.* FROM head,
               LATERAL (SELECT t.lane, t.priority, t.due_at FROM taskwell.task t
                         WHERE t.due_at IS NOT NULL AND (t.lane, t.priority) > (head.lane, head.priority)
                         ORDER BY 1, 2, 3 LIMIT 1) following
    )
    SELECT * FROM head
$$;
