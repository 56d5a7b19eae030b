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

-- A JSON object with the result of each task in `after`.
CREATE OR REPLACE FUNCTION taskwell.inputs(task_id text, task_tenant text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT json_object_agg(a.named, a.result) FROM taskwell.awaited a
             WHERE a.child = task_id AND a.tenant = task_tenant);
END
$$;

-- The same for those that its `fill` names, or "false" if they are more than it may take.
CREATE OR REPLACE FUNCTION taskwell.fillings(task_id text, task_tenant text, draft text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    fill CONSTANT json := taskwell.without_nuls(draft)::json -> 'fill';
    ids CONSTANT text[] := CASE WHEN json_typeof(fill) = 'object' THEN ARRAY(SELECT value FROM json_each_text(fill)) END;
BEGIN
    IF (SELECT sum(octet_length(a.result)) FROM taskwell.awaited a
         WHERE a.child = task_id AND a.tenant = task_tenant AND a.named = ANY (ids)) > 1048576 THEN
        RETURN 'false';
    END IF;
    RETURN (SELECT json_object_agg(a.named, a.result) FROM taskwell.awaited a
             WHERE a.child = task_id AND a.tenant = task_tenant AND a.named = ANY (ids));
END
$$;
