-- When a draft from SQL is due. A bad run_at or delay makes it due now, so that a worker soon says what is
-- wrong with it.
CREATE OR REPLACE FUNCTION taskwell.due_time(run_at text, delay text)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    parts text[];
BEGIN
    IF delay IS NOT NULL THEN
        parts := regexp_match(delay, '^ *([0-9]+(?:[.][0-9]+)?(?:[eE][-+]?[0-9]+)?) *(ms|s|m|h|d|) *$');
        RETURN clock_timestamp() + coalesce(parts[1]::float8, 0) * CASE parts[2]
            WHEN 'ms' THEN interval '1 ms' WHEN 'm' THEN '1 min' WHEN 'h' THEN '1 hour' WHEN 'd' THEN '24 hours'
            ELSE '1 s' END;
    END IF;
    RETURN greatest(clock_timestamp(), CASE WHEN run_at ~* '^[0-9]{4}-.*(z|[-+][0-9]{2}:[0-9]{2})$'
                                            THEN run_at::timestamptz END);
EXCEPTION WHEN data_exception THEN
    RETURN clock_timestamp();
END
$$;
