-- The Queued task that a JSON object asks for, as far as the store needs to know it.
CREATE OR REPLACE FUNCTION taskwell.read_draft(source text, tenant text)
RETURNS taskwell.new_task LANGUAGE plpgsql STABLE AS $$
DECLARE
    draft CONSTANT json := taskwell.without_nuls(source);
    d record;
    new taskwell.new_task;
BEGIN
    SELECT * INTO d FROM json_to_record(draft)
        AS (id json, kind text, "to" text, command text, queue text, order_id text, notify text, priority json,
            run_at text, delay text, labels json, traceparent text, after json, fill json, sequence text, deadline text,
            account text);
    new.id := CASE WHEN json_typeof(d.id) = 'string' THEN d.id #>> '{}' END;
    new.tenant := tenant;
    new.kind := left(coalesce(d.kind, 'echo'), 100);
    new.target := left(coalesce(d."to", d.command, d.queue, ''), 100);
    new.state := 'Queued';
    new.draft := source;
    new.priority := coalesce(taskwell.read_priority(d.priority), 0);
    new.delay_us := 0;
    IF num_nonnulls(d.run_at, d.delay) = 1 AND (d.priority IS NULL OR taskwell.read_priority(d.priority) IS NOT NULL) THEN
        SELECT taskwell.read_moment(d.run_at), coalesce(taskwell.read_duration(d.delay), 0)
          INTO new.run_at, new.delay_us
          FROM json_object_keys(draft) field HAVING count(*) = count(DISTINCT field);
        new.delay_us := coalesce(new.delay_us, 0);
    END IF;
    new.traceparent := left(d.traceparent, 512);
    new.account := left(d.account, 200);
    new.order_id := d.order_id;
    new.notify := left(d.notify, 100);
    new.labels := CASE WHEN json_typeof(d.labels) = 'object' THEN d.labels END;
    IF d.after IS NOT NULL OR d.sequence IS NOT NULL OR d.deadline IS NOT NULL THEN
        new.after := taskwell.read_after(d.after);
        new.fills := d.fill IS NOT NULL;
        new.sequence := left(d.sequence, 200);
        new.deadline := taskwell.read_moment(d.deadline);
        IF new.deadline = 'epoch' THEN -- which a worker would take for none
            new.deadline := new.deadline - interval '1 us';
        END IF;
        new.deadline_us := taskwell.read_duration(d.deadline);
    END IF;
    RETURN new;
END
$$;

-- A JSON object that maps each id to its condition, or NULL if there is none.
CREATE OR REPLACE FUNCTION taskwell.read_after(after json)
RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    conditions json;
    valid boolean := false;
BEGIN
    IF json_typeof(after) = 'array' THEN
        SELECT json_object_agg(coalesce(id #>> '{}', ''), 'succeeded'), every(json_typeof(id) = 'string') AND count(*) <= 100
          INTO conditions, valid FROM json_array_elements(after) id;
    ELSIF json_typeof(after) = 'object' THEN
        SELECT json_object_agg(key, value), every((value IN ('succeeded', 'failed', 'finished')) IS TRUE) AND count(*) <= 100
          INTO conditions, valid FROM json_each_text(after);
    END IF;
    IF NOT valid THEN
        RAISE invalid_parameter_value USING MESSAGE = 'field "after" must be a list of up to 100 ids, or an object that '
            'gives each the condition "succeeded", "failed" or "finished"';
    END IF;
    RETURN conditions;
END
$$;
