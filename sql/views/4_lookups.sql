-- The look-ups of the view `shown` that few tasks need. As functions, they cost the others nothing.

CREATE OR REPLACE FUNCTION taskwell.opening_progress(
    task_id text, task_tenant text, placed timestamptz, of_kind text, of_target text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT o.progress FROM taskwell.listed c, unnest(c.openings) o
             WHERE (c.id, c.tenant, c.placed_at, o.kind, o.target) = (task_id, task_tenant, placed, of_kind, of_target)
             LIMIT 1);
END
$$;

CREATE OR REPLACE FUNCTION taskwell.is_retried(task_id text, task_tenant text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM taskwell.task t
                    WHERE t.id = task_id || '~retry' AND t.tenant = task_tenant AND t.parent IS NOT NULL);
END
$$;

-- The latest rewind, if there was one after these, and it could have lost the retry of such a task.
CREATE OR REPLACE FUNCTION taskwell.rewind_since(earlier integer, of_kind text, of_target text)
RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT s.rewinds FROM taskwell.store s
             WHERE s.one AND s.rewinds > earlier AND taskwell.is_doubtful(of_kind, of_target));
END
$$;

-- A JSON array of what holds a blocked task back: the parents that it still needs, and the task ahead of it in its
-- sequence. NULL if it is not blocked.
CREATE OR REPLACE FUNCTION taskwell.waiting_for(task_id text, task_tenant text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT to_json(ARRAY(
            SELECT a.stands_for FROM taskwell.awaited a
             WHERE b.awaits AND a.child = b.id AND a.tenant = b.tenant
               AND (a.state < 'Succeeded' OR a.doom IS NOT NULL)
            UNION
            SELECT ahead FROM coalesce(
                (SELECT o.id FROM taskwell.blocked o
                  WHERE o.sequence = b.sequence AND o.tenant = b.tenant AND (o.submit, o.arrival) < (b.submit, b.arrival)
                  ORDER BY o.submit DESC, o.arrival DESC LIMIT 1),
                (SELECT h.id FROM taskwell.turn h WHERE h.sequence = b.sequence AND h.tenant = b.tenant)) ahead
             WHERE ahead IS NOT NULL ORDER BY 1))
          FROM taskwell.blocked b WHERE b.id = task_id AND b.tenant = task_tenant);
END
$$;
