-- When the `depth`-th newest task of these shelves was created, among those in [since, before).
-- NULL if there are fewer. It reads only the indexes, and of each shelf only what could still be among them.
CREATE OR REPLACE FUNCTION taskwell.horizon(
    shelves taskwell.shelf[], since timestamptz, before timestamptz, depth integer)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    shelf taskwell.shelf;
    newest timestamptz[] := '{}';
    more timestamptz[];
BEGIN
    FOREACH shelf IN ARRAY shelves LOOP
        more := ARRAY(SELECT e.created_at FROM taskwell.shelved(shelf, since, before) e LIMIT depth);
        CONTINUE WHEN more = '{}';
        newest := newest || more;
        IF cardinality(newest) >= 1.5 * depth THEN
            newest := ARRAY(SELECT unnest(newest) ORDER BY 1 DESC LIMIT depth);
            since := newest[depth];
        END IF;
    END LOOP;
    RETURN (SELECT unnest(newest) ORDER BY 1 DESC OFFSET depth - 1 LIMIT 1);
END
$$;
