-- Each lane that has due tasks, with the place of its first. `served` says that some worker has had its
-- settings, or may be a moment away from saying so. A last row without a lane gives the time.
CREATE OR REPLACE FUNCTION taskwell.due()
RETURNS TABLE (lane text, priority smallint, due_at timestamptz, served boolean) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT ON (h.lane) h.lane, h.priority, h.due_at,
           h.due_at > now() - interval '1 second' OR EXISTS (SELECT FROM taskwell.lane l WHERE l.name = h.lane)
      FROM taskwell.heads() h WHERE h.due_at <= now() ORDER BY h.lane, h.priority DESC;
    due_at := clock_timestamp();
    RETURN NEXT;
END
$$;
