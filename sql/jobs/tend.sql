-- What has to be done for jobs though nobody asks.

-- Ticks lease time, and forgets the drafts that have been `checked`. Each row says `what` it is:
--   ticking    some job is held
--   lapsed     a job whose lease has run out; only if the caller `lapses`
--   unchecked  a job from SQL that waits
CREATE OR REPLACE FUNCTION taskwell.tend_jobs(
    expects timestamptz, lapses boolean, tidies boolean, most integer, checked taskwell.key[])
RETURNS TABLE (what text, id text, tenant text, tenant_known boolean, notify_allowed boolean) LANGUAGE plpgsql AS $$
DECLARE
    steady timestamptz;
    lease_time bigint;
BEGIN
    IF (SELECT max(h.ends_us) FROM taskwell.held h) IS NOT NULL THEN
        steady := taskwell.steady(expects);
        PERFORM taskwell.tick_lease_time(steady);
        lease_time := taskwell.lease_time(steady);
        what := 'ticking';
        RETURN NEXT;
        RETURN QUERY SELECT 'lapsed', h.id, h.tenant, true, true FROM taskwell.held h
                      WHERE lapses AND h.ends_us <= lease_time ORDER BY h.ends_us LIMIT most;
    END IF;

    IF checked <> '{}' THEN
        DELETE FROM taskwell.unchecked u USING unnest(checked) k WHERE taskwell.same_id(u.id, k.id) AND u.tenant = k.tenant;
    END IF;
    RETURN QUERY
    SELECT 'unchecked', u.id, u.tenant, EXISTS (SELECT FROM taskwell.permission p WHERE p.tenant = u.tenant),
           taskwell.may_notify(u.id, u.tenant)
      FROM taskwell.unchecked u ORDER BY u.id, u.tenant LIMIT most;

    IF tidies THEN
        DELETE FROM taskwell.taker w WHERE w.ctid = ANY (ARRAY(
            SELECT w.ctid FROM taskwell.taker w WHERE w.seen_at NOT BETWEEN now() - interval '5 min' AND now() + interval '5 min'
               FOR UPDATE SKIP LOCKED));
        DELETE FROM taskwell.waiting_take w WHERE w.ctid = ANY (ARRAY(
            SELECT w.ctid FROM taskwell.waiting_take w WHERE w.since NOT BETWEEN now() - interval '2 min' AND now() + interval '2 min'
               FOR UPDATE SKIP LOCKED));
    END IF;
END
$$;

-- Whether a rewind of the store may leave the task to run again.
CREATE OR REPLACE FUNCTION taskwell.is_idempotent_job(kind text, draft text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN kind <> 'job' THEN false
                ELSE (taskwell.without_nuls(draft)::json -> 'idempotent')::text IS NOT DISTINCT FROM 'true' END
$$;

-- For a rewind: takes a job from its worker, if it has one. Returns the progress that its record is to have.
CREATE OR REPLACE FUNCTION taskwell.revoke(t taskwell.task)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    progress text;
BEGIN
    DELETE FROM taskwell.held h WHERE h.id = t.id AND h.tenant = t.tenant
    RETURNING taskwell.with_run(t.progress, h.run, h.progress) INTO progress;
    RETURN coalesce(progress, t.progress);
END
$$;

-- The step for a lapsed job whose deadline has come before its next run. It may have had its effect, so it waits for
-- its worker's late report or a person.
CREATE OR REPLACE FUNCTION taskwell.leave_in_doubt(t taskwell.task)
RETURNS taskwell.step LANGUAGE plpgsql STABLE AS $$
DECLARE
    step taskwell.step := taskwell.step_of(t);
BEGIN
    step.state := 'Unknown';
    step.delay_us := NULL;
    RETURN step;
END
$$;
