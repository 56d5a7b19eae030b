-- The newest `wanted` tasks that pass a filter and come after the cursor; NULL matches anything. A page ends
-- early once it holds `most_bytes`. If there are more, a last row is all NULL.
--
-- `served` lists the lanes that the caller has settings for, as "kind/target". An Unknown task of any other
-- needs a person, since nobody will ask about it.
CREATE OR REPLACE FUNCTION taskwell.list(
    of_tenant text, in_state text, of_kind text, to_supplier text, of_order text, for_reason text,
    with_labels jsonb, since timestamptz, needs_person boolean, served text[], cursor_at timestamptz,
    cursor_id text, wanted integer, most_bytes bigint)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
DECLARE
    match record;
    task taskwell.shown;
    bytes bigint := 0;
    listed integer := 0;
BEGIN
    FOR match IN
        SELECT t.id FROM taskwell.standing t
         WHERE t.tenant COLLATE "POSIX" = of_tenant AND t.created_at >= coalesce(since, '-infinity')
           AND t.created_at <= coalesce(cursor_at, 'infinity')
           AND (cursor_at IS NULL OR (t.created_at, t.id) < (cursor_at, cursor_id))
           AND (in_state IS NULL OR t.state = in_state) AND (of_kind IS NULL OR t.kind = of_kind)
           AND (to_supplier IS NULL OR (t.kind = 'deliver' AND t.target = to_supplier))
           AND (of_order IS NULL OR t.order_id = of_order) AND (for_reason IS NULL OR t.reason = for_reason)
           AND (with_labels IS NULL OR t.labels @> with_labels)
           AND (NOT needs_person OR (t.state = 'Unknown'
                                     AND (t.next_run_at IS NULL OR t.kind || '/' || t.target <> ALL (served))))
         ORDER BY t.created_at DESC, t.id DESC LIMIT wanted + 1
    LOOP
        IF listed = wanted OR bytes >= most_bytes THEN
            RETURN NEXT NULL;
            RETURN;
        END IF;
        SELECT * INTO task FROM taskwell.shown t WHERE t.id = match.id AND t.tenant = of_tenant;
        bytes := bytes + octet_length(task.draft) + coalesce(octet_length(task.progress), 0)
                 + coalesce(octet_length(task.result), 0) + coalesce(octet_length(task.error_message), 0);
        listed := listed + 1;
        RETURN NEXT task;
    END LOOP;
END
$$;
