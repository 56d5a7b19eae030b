-- Queues a task inside the caller's transaction. Returns true if it is new, and false if the same draft was
-- there already. Only the id, the size and `after` are checked here: the worker that claims it checks the rest.
CREATE OR REPLACE FUNCTION taskwell.submit(draft json, tenant text DEFAULT 'default')
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    source CONSTANT text := draft::text;
    made_at CONSTANT timestamptz := clock_timestamp();
    new taskwell.new_task;
    refusal text;
    existing text;
BEGIN
    IF json_typeof(draft) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the draft is not a JSON object';
    ELSIF octet_length(source) > 1048576 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'the draft is larger than 1 MiB';
    ELSIF coalesce(octet_length(tenant), 0) NOT BETWEEN 1 AND 64 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the tenant must have 1 to 64 bytes';
    END IF;

    new := taskwell.read_draft(source, tenant);
    IF new.id IS NULL OR octet_length(new.id) > 200 OR new.id IN ('.', '..')
       OR new.id ~ E'[~\\u0001-\\u001f\\u007f-\\u009f]'
       OR new.id !~ E'[^ \\u00a0\\u1680\\u2000-\\u200b\\u2028\\u2029\\u202f\\u205f\\u3000\\ufeff]' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'field "id" must be a string of 1 to 200 bytes that is '
            'not blank, "." or "..", and has no "~" or control character';
    END IF;

    IF num_nonnulls(new.after, new.sequence, new.deadline, new.deadline_us) = 0 THEN
        PERFORM taskwell.insert(made_at, true, NULL, ARRAY[new]);
    ELSE
        SELECT i.detail INTO refusal FROM taskwell.insert_in_flow(made_at, NULL, ARRAY[new], weighs => false) i;
    END IF;
    IF FOUND AND refusal IS NULL THEN
        IF new.kind = 'job' THEN -- nobody may ever take it
            INSERT INTO taskwell.unchecked VALUES (new.id, new.tenant) ON CONFLICT DO NOTHING;
        END IF;
        RETURN true;
    END IF;

    SELECT t.draft INTO existing FROM taskwell.task t WHERE t.id = new.id AND t.tenant = submit.tenant;
    IF NOT FOUND AND refusal IS NOT NULL THEN
        RAISE foreign_key_violation USING MESSAGE = refusal, HINT = 'Submit that task first.';
    ELSIF NOT FOUND THEN -- retention has just freed the id
        RETURN taskwell.submit(draft, tenant);
    ELSIF NOT taskwell.same_draft(existing, source) THEN
        RAISE unique_violation USING MESSAGE = format('task %s already exists with a different draft', to_json(new.id)),
            HINT = 'Repeat the original draft, or use a new id.';
    END IF;
    RETURN false;
END
$$;
