-- The tasks on a shelf that were created in [since, before), newest first.
-- It is inlined, so a caller that takes a few reads only those, and one that needs no `place` only the index.
CREATE OR REPLACE FUNCTION taskwell.shelved(shelf taskwell.shelf, since timestamptz, before timestamptz)
RETURNS TABLE (place tid, created_at timestamptz) LANGUAGE sql STABLE AS $$
    (SELECT t.ctid, t.created_at FROM taskwell.task t
      WHERE shelf.detour IS NULL AND num_nulls(t.detour) = 1
        AND t.tenant COLLATE "POSIX" = shelf.tenant AND t.lane COLLATE "POSIX" = shelf.lane
        AND t.created_at >= since AND t.created_at < before
      ORDER BY t.created_at DESC)
    UNION ALL
    (SELECT t.ctid, t.created_at FROM taskwell.task t
      WHERE t.tenant COLLATE "POSIX" = shelf.tenant AND t.detour = shelf.detour AND t.lane = shelf.lane
        AND coalesce(t.reason, '') = shelf.reason AND (t.due_at IS NULL) = shelf.undue
        AND t.created_at >= since AND t.created_at < before
      ORDER BY t.created_at DESC)
$$;
