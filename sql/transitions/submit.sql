-- Queues a task inside the caller's transaction. Returns true if it is new, and false if the same draft was
-- there already. Only the id and the size are checked here: the worker that claims it checks the rest.
CREATE OR REPLACE FUNCTION taskwell.submit(draft json, tenant text DEFAULT 'default')
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    source CONSTANT text := draft::text;
    made_at CONSTANT timestamptz := clock_timestamp();
    d record;
    task_id text;
    new taskwell.new_task;
    existing text;
BEGIN
    IF json_typeof(draft) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the draft is not a JSON object';
    ELSIF octet_length(source) > 1048576 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'the draft is larger than 1 MiB';
    ELSIF coalesce(octet_length(tenant), 0) NOT BETWEEN 1 AND 64 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the tenant must have 1 to 64 bytes';
    END IF;

    SELECT * INTO d FROM json_to_record(taskwell.without_nuls(source)::json)
        AS (id json, kind text, "to" text, command text, order_id text, notify text, priority json,
            run_at text, delay text, labels json, traceparent text);
    task_id := CASE WHEN json_typeof(d.id) = 'string' THEN d.id #>> '{}' END;
    IF task_id IS NULL OR octet_length(task_id) > 200 OR task_id IN ('.', '..')
       OR task_id ~ E'[~\\u0001-\\u001f\\u007f-\\u009f]'
       OR task_id !~ E'[^ \\u00a0\\u1680\\u2000-\\u200b\\u2028\\u2029\\u202f\\u205f\\u3000\\ufeff]' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'field "id" must be a string of 1 to 200 bytes that is '
            'not blank, "." or "..", and has no "~" or control character';
    END IF;

    new.id := task_id;
    new.tenant := tenant;
    new.kind := left(coalesce(d.kind, 'echo'), 100);
    new.target := left(coalesce(d."to", d.command, ''), 100);
    new.state := 'Queued';
    new.draft := source;
    new.priority := coalesce(taskwell.read_priority(d.priority), 0);
    new.delay_us := 0;
    IF num_nonnulls(d.run_at, d.delay) = 1 AND (d.priority IS NULL OR taskwell.read_priority(d.priority) IS NOT NULL) THEN
        SELECT taskwell.read_moment(d.run_at), coalesce(taskwell.read_duration(d.delay), 0)
          INTO new.run_at, new.delay_us
          FROM json_object_keys(taskwell.without_nuls(source)::json) field HAVING count(*) = count(DISTINCT field);
        new.delay_us := coalesce(new.delay_us, 0);
    END IF;
    new.traceparent := left(d.traceparent, 512);
    new.order_id := d.order_id;
    new.notify := left(d.notify, 100);
    new.labels := CASE WHEN json_typeof(d.labels) = 'object' THEN d.labels END;
    PERFORM taskwell.insert(made_at, true, NULL, ARRAY[new]);
    IF FOUND THEN
        RETURN true;
    END IF;

    SELECT t.draft INTO existing FROM taskwell.task t WHERE t.id = task_id AND t.tenant = submit.tenant;
    IF NOT taskwell.same_draft(existing, source) THEN
        RAISE unique_violation USING MESSAGE = format('task %s already exists with a different draft', d.id),
            HINT = 'Repeat the original draft, or use a new id.';
    END IF;
    RETURN false;
END
$$;
