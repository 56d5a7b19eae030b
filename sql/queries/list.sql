-- A page of what find() finds. It ends early once it holds `most_bytes`. If there are more, a last row is all NULL.
CREATE OR REPLACE FUNCTION taskwell.list(
    of_tenant text, in_state text, of_kind text, to_supplier text, of_order text, for_reason text,
    with_labels jsonb, since timestamptz, needs_person boolean, served text[], cursor_at timestamptz,
    cursor_id text, wanted integer, most_bytes bigint)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids CONSTANT text[] := taskwell.find(of_tenant, in_state::taskwell.state, of_kind, to_supplier, of_order,
                                         for_reason, with_labels, since, needs_person, served, cursor_at,
                                         cursor_id, wanted + 1);
    task taskwell.shown;
    bytes bigint := 0;
    listed integer := 0;
BEGIN
    FOR task IN SELECT t.* FROM unnest(ids) match (id), LATERAL (
                    SELECT * FROM taskwell.shown t WHERE t.id = match.id AND t.tenant = of_tenant OFFSET 0) t LOOP
        IF listed = wanted OR bytes >= most_bytes THEN
            RETURN NEXT NULL;
            RETURN;
        END IF;
        bytes := bytes + octet_length(task.draft) + coalesce(octet_length(task.progress), 0)
                 + coalesce(octet_length(task.result), 0) + coalesce(octet_length(task.error_message), 0);
        listed := listed + 1;
        RETURN NEXT task;
    END LOOP;
END
$$;
