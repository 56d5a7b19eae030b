-- The tasks that pass a filter and come after its cursor. PostgreSQL puts this into the statement that calls it,
-- where the conditions that the filter does not use fall away.
--
-- No index can serve the tenant and the times in this form. The caller repeats them if it wants one to.
CREATE OR REPLACE FUNCTION taskwell.matching(f taskwell.filter)
RETURNS SETOF taskwell.task LANGUAGE sql STABLE AS $$
    SELECT * FROM taskwell.task t
     WHERE (t.tenant = f.tenant AND t.created_at BETWEEN f.since AND f.cursor_at) IS TRUE
       AND (f.cursor_id IS NULL OR t.created_at < f.cursor_at OR t.id < f.cursor_id)
       AND (f.finished_since IS NULL OR t.finished_at >= f.finished_since)
       AND (f.kind IS NULL OR t.kind COLLATE "POSIX" = f.kind)
       AND (f.target IS NULL OR (t.kind COLLATE "POSIX" = f.target_kind AND t.target COLLATE "POSIX" = f.target))
       AND (f.account IS NULL OR t.account COLLATE "POSIX" = f.account)
       AND (f.order_id IS NULL OR t.order_id = f.order_id)
       AND (f.labels IS NULL OR t.labels @> f.labels)
       AND (f.parent IS NULL OR (t.id > f.parent || '~' AND t.id < f.parent || chr(127) AND t.parent = f.parent))
       AND (f.after IS NULL OR (t.follows AND EXISTS (
            SELECT FROM taskwell.dependency d
             WHERE d.parent = taskwell.first_try(f.after) AND d.tenant = t.tenant AND d.child = t.id OFFSET 0)))
       AND CASE WHEN f.reason IS NULL OR f.reason = 'blocked' THEN true
                WHEN f.reason = 'none' THEN t.reason IS NULL
                ELSE t.reason = f.reason AND t.trouble IS NOT NULL END
       -- The record of a blocked task does not have that reason.
       AND (f.reason IS NULL OR (f.reason = 'blocked') = (
            t.state = 'Queued' AND (t.follows IS NOT NULL OR t.sequence IS NOT NULL)
            AND EXISTS (SELECT FROM taskwell.blocked q WHERE q.id = t.id AND q.tenant = t.tenant OFFSET 0)))
       AND CASE WHEN taskwell.trouble_sought(f) IS NOT NULL THEN t.trouble = taskwell.trouble_sought(f)
                WHEN f.state <> 'Running' THEN t.state = f.state ELSE true END
       -- Nobody will ask about an Unknown task of a supplier or command that has no settings.
       AND (NOT f.needs_person OR (f.state = 'Unknown' AND (
            t.due_at IS NULL OR t.reason = 'not_configured'
            OR (t.kind IN ('deliver', 'command') AND t.tenant || '/' || t.kind || '/' || t.target <> ALL (f.served)))))
       -- A claimed task's record keeps the state and reason with which it waited: see `standing`.
       AND CASE WHEN f.state IN ('Queued', 'Unknown') OR f.reason NOT IN ('restored', 'none')
                THEN t.due_at IS NULL OR (t.id, t.placed_at) NOT IN (
                         SELECT c.id, c.placed_at FROM taskwell.listed c WHERE c.tenant = f.tenant)
                ELSE true END
$$;

-- The `trouble` that all of a filter's matches have, if they have one.
CREATE OR REPLACE FUNCTION taskwell.trouble_sought(f taskwell.filter)
RETURNS taskwell.state LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN f.state IN ('Unknown', 'Failed', 'Cancelled')
                  OR (f.state <> 'Running' AND f.reason NOT IN ('none', 'blocked')) THEN f.state END
$$;

-- The Queued tasks that pass a filter, as far as the queue can tell. It has no index for this.
CREATE OR REPLACE FUNCTION taskwell.matching_in_queue(f taskwell.filter)
RETURNS SETOF taskwell.match LANGUAGE sql STABLE AS $$
    SELECT q.id, q.created_at
      FROM (SELECT tenant, id, kind, target, stage, reason, created_at FROM taskwell.waiting
             WHERE f.reason IS DISTINCT FROM 'blocked'
            UNION ALL -- the one part of it that has this reason
            SELECT tenant, id, kind, target, stage, 'blocked', created_at FROM taskwell.blocked
             WHERE f.reason = 'blocked') q
     WHERE (f.target IS NULL OR (q.target = f.target AND q.kind = f.target_kind))
       AND (f.kind IS NULL OR q.kind = f.kind) AND (f.reason IS NULL OR coalesce(q.reason, 'none') = f.reason)
       AND (q.tenant = f.tenant AND q.stage < 2 AND q.created_at BETWEEN f.since AND f.cursor_at
            AND (f.cursor_id IS NULL OR q.created_at < f.cursor_at OR q.id < f.cursor_id)) IS TRUE
$$;

-- Whether those are just the filter's matches.
CREATE OR REPLACE FUNCTION taskwell.queue_can_tell(f taskwell.filter)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT f.state = 'Queued' AND NOT f.needs_person
       AND num_nonnulls(f.order_id, f.labels, f.finished_since, f.after, f.parent, f.account) = 0
$$;
