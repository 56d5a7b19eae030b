-- For joining a list of keys to the tasks. With a plain "=", a plan that was cached while the table was small
-- may read all of it and probe the list.
CREATE OR REPLACE FUNCTION taskwell.same_id(of_task text, listed text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT of_task = ANY (ARRAY[listed])
$$;
