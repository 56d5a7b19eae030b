-- Whether two drafts ask for the same: white space, key order, null fields, the default kind and the trace aside.
-- A payload goes out as it was written, and jsonb takes 1.10 for 1.1, so its length has to agree as well.
CREATE OR REPLACE FUNCTION taskwell.same_draft(one text, other text)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF one = other THEN
        RETURN true;
    END IF;
    BEGIN
        RETURN (SELECT count(DISTINCT (fields, payload_length)) = 1
                  FROM unnest(ARRAY[one, other]) draft,
                       LATERAL (SELECT '{"kind": "echo"}' || jsonb_object_agg(key, value) AS fields,
                                       sum(length(translate(value::text, E' \t\r\n', '')))
                                           FILTER (WHERE key = 'payload') AS payload_length
                                  FROM json_each(taskwell.without_nuls(draft)::json)
                                 WHERE json_typeof(value) <> 'null' AND key <> 'traceparent') normal);
    EXCEPTION WHEN data_exception THEN -- a number too large for jsonb
        RETURN false;
    END;
END
$$;
