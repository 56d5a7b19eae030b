-- The entries of `after`, and whether they hold.

-- The id without its "~retry" endings.
CREATE OR REPLACE FUNCTION taskwell.first_try(id text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN id LIKE '%~retry' THEN regexp_replace(id, '(~retry)+$', '') ELSE id END
$$;

CREATE OR REPLACE FUNCTION taskwell.latest_try(task_id text, task_tenant text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    WHILE taskwell.is_retried(task_id, task_tenant) LOOP
        task_id := task_id || '~retry';
    END LOOP;
    RETURN task_id;
END
$$;

-- NULL while the task is open, and so also while it is Unknown.
CREATE OR REPLACE FUNCTION taskwell.holds(condition taskwell.condition, state taskwell.state)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN state >= 'Succeeded'
                THEN condition = 'finished' OR (state = 'Succeeded') = (condition = 'succeeded') END
$$;

-- Why a condition can never hold.
CREATE OR REPLACE FUNCTION taskwell.doom_of(parent text, state taskwell.state)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('task %s %s', to_json(parent),
                  CASE state WHEN 'Succeeded' THEN 'succeeded' WHEN 'Failed' THEN 'failed' ELSE 'was cancelled' END)
$$;

-- A JSON object with the result of each task in `after`.
CREATE OR REPLACE FUNCTION taskwell.inputs(task_id text, task_tenant text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT json_object_agg(a.named, a.result) FROM taskwell.awaited a
             WHERE a.child = task_id AND a.tenant = task_tenant);
END
$$;
