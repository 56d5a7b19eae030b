-- The table `late_finish`, by which tasks are found that finished long after they were created.

CREATE OR REPLACE FUNCTION taskwell.lateness()
RETURNS interval LANGUAGE sql IMMUTABLE AS $$ SELECT interval '5 s' $$;

-- Takes the exact times of tasks that finish more than lateness() after they were created.
-- Two workers may both add the same row: a unique index would make one wait for the other.
CREATE OR REPLACE FUNCTION taskwell.note_late_finishes(tasks taskwell.late_finish[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    this_minute CONSTANT timestamptz := date_bin('1 minute', now(), 'epoch');
BEGIN
    INSERT INTO taskwell.late_finish
    SELECT this_minute, late.created_in, late.tenant
      FROM (SELECT DISTINCT date_bin('1 s', t.created_in, 'epoch') AS created_in, t.tenant FROM unnest(tasks) t) late
     WHERE NOT EXISTS (SELECT FROM taskwell.late_finish l
                        WHERE (l.finished_in, l.tenant, l.created_in) = (this_minute, late.tenant, late.created_in)
                       OFFSET 0);
END
$$;

-- The seconds, latest first and within these bounds, in which a tenant's tasks were created that finished late.
CREATE OR REPLACE FUNCTION taskwell.late_seconds(
    of_tenant text, finished_since timestamptz, earliest timestamptz, latest timestamptz)
RETURNS timestamptz[] LANGUAGE sql STABLE AS $$
    SELECT array_agg(DISTINCT l.created_in ORDER BY l.created_in DESC) FROM taskwell.late_finish l
     WHERE l.finished_in > finished_since - interval '1 minute' AND l.tenant = of_tenant
       AND l.created_in > earliest - interval '1 s' AND l.created_in <= latest
$$;

-- Deletes some of the rows from before the cutoff whose tasks are all gone.
CREATE OR REPLACE FUNCTION taskwell.prune_late_finishes(cutoff timestamptz, most integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM taskwell.late_finish WHERE ctid = ANY (ARRAY(
        SELECT l.ctid FROM taskwell.late_finish l
         WHERE l.finished_in < cutoff - interval '1 minute' AND NOT EXISTS (
               SELECT FROM taskwell.task t
                WHERE t.tenant COLLATE "POSIX" = l.tenant AND t.created_at >= l.created_in
                  AND t.created_at < l.created_in + interval '1 s' OFFSET 0)
         ORDER BY l.finished_in DESC LIMIT most FOR UPDATE SKIP LOCKED));
END
$$;
