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
