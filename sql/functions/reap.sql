-- Releases the tasks of dead workers, and drops each lease that can have no more. `complete` is false if
-- one has to be looked at again.
--
-- At the caller's own home, a lease up to `newest` is dead unless it is `alive` (separated by commas).
-- Others are dead when they have run out, but only to a caller who has been in touch for a whole lease.
CREATE OR REPLACE FUNCTION taskwell.reap(
    own_home text, newest bigint, alive text, in_touch boolean, OUT released integer, OUT complete boolean)
LANGUAGE plpgsql AS $$
DECLARE
    dead taskwell.lease;
    outcome record;
BEGIN
    released := 0;
    complete := true;
    FOR dead IN SELECT * FROM taskwell.lease l
                 WHERE CASE WHEN l.home = own_home
                            THEN l.id <= newest AND l.id <> ALL (string_to_array(alive, ',')::bigint[])
                            ELSE in_touch AND l.expires_at < now() END
                   FOR UPDATE SKIP LOCKED LOOP
        outcome := taskwell.release(dead, NULL);
        released := released + outcome.released;
        complete := complete AND outcome.complete;
        DELETE FROM taskwell.lease l WHERE l.id = dead.id AND outcome.complete;
    END LOOP;
END
$$;
