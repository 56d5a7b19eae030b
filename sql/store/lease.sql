-- A worker's lease and its commits. Closing a connection does not stop a statement, so a commit may land long
-- after its worker died or gave up on it. Its row is then found, or its key is already taken.

CREATE OR REPLACE FUNCTION taskwell.clock(OUT wall timestamptz, OUT gained_us bigint, OUT lost_us bigint)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT clock_timestamp(), s.gained_us, s.lost_us INTO wall, gained_us, lost_us FROM taskwell.store s WHERE s.one;
END
$$;

-- Begins each commit, and reads the clock. A connection can outlive the store that it was checked against, so
-- this checks what such a change would show.
CREATE OR REPLACE FUNCTION taskwell.open_commit(
    lease_id bigint, commit_number bigint, rewinds_seen integer, ids text[], tenants text[], left_ids text[],
    left_tenants text[], openings taskwell.opening[], OUT wall timestamptz, OUT gained_us bigint, OUT lost_us bigint)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT clock_timestamp(), s.gained_us, s.lost_us INTO wall, gained_us, lost_us FROM taskwell.store s
     WHERE s.one AND s.rewinds = rewinds_seen AND s.rewound_by IS NULL AND s.task_table = 'taskwell.task'::regclass;
    IF NOT FOUND THEN
        PERFORM taskwell.distrust();
    END IF;
    INSERT INTO taskwell.lease_commit (lease, number, part, made_at, ids, tenants, left_ids, left_tenants, openings)
    VALUES (lease_id, commit_number, 0, now(), ids, tenants, left_ids, left_tenants, openings);
END
$$;

-- Renews a lease, or ends it, and forgets the commits that are below `oldest_open` and not `held`.
-- Returns nothing unless the store is trusted.
CREATE OR REPLACE FUNCTION taskwell.renew(
    lease_id bigint, own_instance text, duration bigint, renewal bigint, oldest bigint, kept bigint[],
    logged_below bigint, ending boolean)
RETURNS TABLE (rewinds integer, synchronous boolean) LANGUAGE plpgsql AS $$
DECLARE
    before taskwell.lease;
    here text;
BEGIN
    SELECT s.rewinds, current_setting('synchronous_standby_names') <> '', taskwell.whereabouts(s)
      INTO rewinds, synchronous, here
      FROM taskwell.store s WHERE s.one AND s.rewound_by IS NULL AND s.timeline = taskwell.timeline();
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT * INTO before FROM taskwell.lease l WHERE l.id = lease_id FOR UPDATE;
    INSERT INTO taskwell.lease AS l
           (id, instance, duration_us, renewals, oldest_open, held, logged, renewed_in, ended_at)
    VALUES (lease_id, own_instance, duration, renewal, oldest, kept, logged_below, here,
            CASE WHEN ending THEN now() END)
        ON CONFLICT (id) DO UPDATE
       SET renewals = renewal, oldest_open = oldest, held = kept, logged = logged_below, renewed_in = here,
           ended_at = excluded.ended_at
     WHERE l.renewals < renewal; -- a renewal may come late too
    IF NOT FOUND THEN
        RETURN;
    END IF;

    -- A commit from `oldest` on stays even if it holds nothing, or a mark that names it would prove a rewind.
    DELETE FROM taskwell.lease_commit c
     WHERE c.lease = lease_id AND c.number >= before.oldest_open AND c.number < oldest
       AND c.number <> ALL (kept) AND c.made_at IS NOT NULL;
    DELETE FROM taskwell.lease_commit c
     WHERE c.lease = lease_id AND c.number = ANY (before.held) AND c.number < oldest
       AND c.number <> ALL (kept) AND c.made_at IS NOT NULL;
    RETURN NEXT;
END
$$;

-- Adds these tasks to what a commit has finished or parked, each with the time at which that was done. So they
-- are still reported if its worker never hears of them.
CREATE OR REPLACE FUNCTION taskwell.add_to_commit(lease_id bigint, commit_number bigint, tasks taskwell.shown[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.lease_commit (lease, number, part, made_at, left_ids, left_tenants)
    SELECT lease_id, commit_number,
           row_number() OVER () + (SELECT coalesce(max(c.part), 0) FROM taskwell.lease_commit c
                                    WHERE c.lease = lease_id AND c.number = commit_number),
           coalesce(t.finished_at, t.placed_at), array_agg(t.id), array_agg(t.tenant)
      FROM unnest(tasks) t GROUP BY coalesce(t.finished_at, t.placed_at);
END
$$;

-- Settles commits that were never answered: either they are kept from landing, or their tasks go back to the
-- queue. Returns each number that is settled, and beside it each task that it left unreported.
CREATE OR REPLACE FUNCTION taskwell.settle(lease_id bigint, unanswered bigint[])
RETURNS TABLE (number bigint, task taskwell.shown) LANGUAGE plpgsql SET lock_timeout = '1ms' AS $$
#variable_conflict use_column
DECLARE
    doubted bigint;
    complete boolean;
BEGIN
    FOREACH doubted IN ARRAY unanswered LOOP
        BEGIN
            INSERT INTO taskwell.lease_commit (lease, number, part) VALUES (lease_id, doubted, 0)
                ON CONFLICT DO NOTHING;
            SELECT every(taskwell.release(c, false) IS NOT NULL) INTO complete FROM taskwell.lease_commit c
             WHERE c.lease = lease_id AND c.number = doubted;
        EXCEPTION WHEN lock_not_available THEN -- it is still under way
            CONTINUE;
        END;
        PERFORM taskwell.add_to_commit(lease_id, doubted, ARRAY(
            SELECT t FROM taskwell.lease_commit c, taskwell.unreported(c, true) t
             WHERE c.lease = lease_id AND c.number = doubted));
        RETURN QUERY SELECT DISTINCT ON (t.id, t.tenant) doubted, t
                       FROM taskwell.lease_commit c LEFT JOIN taskwell.unreported(c, false) t ON true
                      WHERE c.lease = lease_id AND c.number = doubted AND complete;
    END LOOP;
END
$$;

-- The leases that may hold tasks. One that has ended is here only if a commit of it landed late.
CREATE OR REPLACE FUNCTION taskwell.leases()
RETURNS TABLE (id bigint, instance text, duration_us bigint, renewals bigint, ended boolean)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT l.id, l.instance, l.duration_us, l.renewals, false FROM taskwell.lease l WHERE l.ended_at IS NULL
    UNION ALL
    SELECT l.id, l.instance, l.duration_us, l.renewals, true FROM taskwell.lease l
     WHERE l.ended_at > now() - interval '1 day' AND EXISTS (
           SELECT FROM taskwell.lease_commit c
            WHERE c.lease = l.id AND c.number >= least(l.oldest_open, l.logged) AND c.made_at IS NOT NULL OFFSET 0);
END
$$;

-- Takes over from a lease that the caller has found dead, unless it was renewed since. Returns each task that its
-- worker left unreported, and last a row with how many were released. The caller's commit inherits the former.
CREATE OR REPLACE FUNCTION taskwell.take_over(
    heir bigint, commit_number bigint, lease_id bigint, renewals_seen bigint, logged_below bigint)
RETURNS TABLE (released integer, task taskwell.shown) LANGUAGE plpgsql AS $$
DECLARE
    dead taskwell.lease;
    made taskwell.lease_commit;
    tasks integer;
    total integer := 0;
    complete boolean := true;
    unreported taskwell.shown[];
BEGIN
    SELECT * INTO dead FROM taskwell.lease l WHERE l.id = lease_id AND l.renewals = renewals_seen
       FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    FOR made IN SELECT * FROM taskwell.lease_commit c
                 WHERE c.lease = lease_id AND c.made_at IS NOT NULL
                   AND c.number >= least(dead.oldest_open, (SELECT min(h) FROM unnest(dead.held) h)) LOOP
        tasks := taskwell.release(made, true);
        unreported := unreported || ARRAY(
            SELECT t FROM taskwell.unreported(made, tasks IS NULL OR made.number < greatest(dead.logged, logged_below)) t);
        complete := complete AND tasks IS NOT NULL;
        CONTINUE WHEN tasks IS NULL;
        total := total + tasks;
        DELETE FROM taskwell.lease_commit c WHERE (c.lease, c.number, c.part) = (lease_id, made.number, made.part);
        dead.reaped := greatest(dead.reaped, made.number);
    END LOOP;
    UPDATE taskwell.lease l SET reaped = dead.reaped, ended_at = CASE WHEN complete THEN now() END
     WHERE l.id = lease_id;
    PERFORM taskwell.add_to_commit(heir, commit_number, unreported);
    RETURN QUERY SELECT DISTINCT ON (t.id, t.tenant) NULL::integer, t FROM unnest(unreported) t;
    released := total;
    RETURN NEXT;
END
$$;
