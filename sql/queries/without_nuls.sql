-- A draft that PostgreSQL's JSON functions can read: they fail on \u0000 anywhere in it.
CREATE OR REPLACE FUNCTION taskwell.without_nuls(draft text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN strpos(draft, E'\\u0000') = 0 THEN draft
                ELSE replace(replace(draft, E'\\\\', E'\\u005c'), E'\\u0000', E'\\u0001\\uffff') END
$$;
