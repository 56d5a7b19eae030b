-- A filter from a JSON object with the same members.
CREATE OR REPLACE FUNCTION taskwell.filter_of(members text)
RETURNS taskwell.filter LANGUAGE sql STABLE AS $$
    SELECT jsonb_populate_record(NULL::taskwell.filter, members::jsonb)
$$;

-- A page of what find() finds. It ends early once it holds `most_bytes`. If there are more, a last row is all NULL.
CREATE OR REPLACE FUNCTION taskwell.list(f taskwell.filter, wanted integer, most_bytes bigint)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
DECLARE
    task taskwell.shown;
    bytes bigint := 0;
    listed integer := 0;
BEGIN
    FOR task IN SELECT t.* FROM taskwell.find(f, wanted + 1) match, LATERAL (
                    SELECT * FROM taskwell.shown t WHERE t.id = match.id AND t.tenant = match.tenant OFFSET 0) t LOOP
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

-- How many tasks pass a filter, on any page, up to `most`.
CREATE OR REPLACE FUNCTION taskwell.count_matches(f taskwell.filter, most integer)
RETURNS bigint LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    own taskwell.filter;
    matches bigint := 0;
BEGIN
    f.cursor_at := NULL;
    f.cursor_id := NULL;
    FOR own IN SELECT * FROM taskwell.filters_by_tenant(f) LOOP
        IF taskwell.queue_can_tell(own) THEN
            matches := matches + (SELECT count(*) FROM (SELECT FROM taskwell.matching_in_queue(own) LIMIT most) q);
        ELSE
            matches := matches + (SELECT count(*) FROM taskwell.find_of_tenant(own, most, false));
        END IF;
        EXIT WHEN matches >= most;
    END LOOP;
    RETURN least(matches, most);
END
$$;
