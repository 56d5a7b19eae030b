-- Whether two drafts ask for the same: white space, key order, null fields and the default kind aside.
CREATE OR REPLACE FUNCTION taskwell.same_draft(one text, other text)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF one = other THEN
        RETURN true;
    END IF;
    BEGIN
        RETURN (SELECT count(DISTINCT fields) = 1
                  FROM unnest(ARRAY[one, other]) draft,
                       LATERAL (SELECT '{"kind": "echo"}' || jsonb_object_agg(key, value) AS fields
                                  FROM jsonb_each(taskwell.without_nuls(draft)::jsonb)
                                 WHERE value <> 'null') normal);
    EXCEPTION WHEN data_exception THEN -- a number too large for jsonb
        RETURN false;
    END;
END
$$;
