-- Whether the database's disk takes another megabyte. A renewal shows nothing of that, since it needs no new page.
-- The table is rolled back, which frees its file at once.
CREATE OR REPLACE FUNCTION taskwell.has_room()
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    CREATE UNLOGGED TABLE taskwell.room_probe AS SELECT generate_series(1, 30000);
    RAISE 'there is room';
EXCEPTION
    WHEN disk_full THEN RETURN false;
    WHEN raise_exception OR insufficient_privilege THEN RETURN true;
END
$$;
