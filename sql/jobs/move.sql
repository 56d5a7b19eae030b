-- Returns a row for each key, in their order, until it holds `most_bytes`. It is all NULL if there is no such task.
-- A Running job comes without its draft if the number of its key, from 1, is among the `renewals`.
CREATE OR REPLACE FUNCTION taskwell.read_jobs(ids text[], tenants text[], renewals bigint[], most_bytes bigint)
RETURNS SETOF taskwell.job LANGUAGE plpgsql STABLE AS $$
DECLARE
    job taskwell.job;
    n integer := 0;
BEGIN
    FOR job IN SELECT t.* FROM unnest(ids, tenants) WITH ORDINALITY k (id, tenant, n) LEFT JOIN LATERAL (
                      SELECT * FROM taskwell.job t WHERE t.id = k.id AND t.tenant = k.tenant OFFSET 0) t ON true
                ORDER BY k.n LOOP
        n := n + 1;
        IF job.state = 'Running' AND n = ANY (renewals) THEN
            job.draft := '';
        END IF;
        RETURN NEXT job;
        most_bytes := most_bytes - coalesce(octet_length(job.draft), 0) - coalesce(octet_length(job.result), 0);
        EXIT WHEN most_bytes <= 0;
    END LOOP;
END
$$;

-- Commits what was decided about jobs. Each step has the move with its `n`:
--   renew    the lease begins anew, and the step is not used
--   release  the run is over
--   lapse    likewise, unless the lease was renewed meanwhile
--   settle   of a job that nobody holds
--   revive   likewise, and its last worker holds it again
-- No row comes back for a job that has moved on, or whose record is locked. But a `hasty` call, in which each move is a
-- release with a terminal step, spares itself the look at locks.
CREATE OR REPLACE FUNCTION taskwell.move_jobs(
    lease_id bigint, commit_number bigint, expects timestamptz, steps taskwell.step[], moves taskwell.job_move[],
    hasty boolean)
RETURNS SETOF taskwell.saved LANGUAGE plpgsql AS $$
DECLARE
    lease_time bigint;
    released integer[];
    ending taskwell.step[];
    parking taskwell.step[];
    m taskwell.job_move;
    result taskwell.saved;
BEGIN
    IF NOT hasty THEN
        lease_time := taskwell.lease_time(taskwell.steady(expects));
        FOR result.n IN
            WITH renewed AS (
                UPDATE taskwell.held h SET ends_us = lease_time + h.lease_us, progress = coalesce(j.progress, h.progress)
                  FROM (SELECT j.id, j.tenant, j.token, j.fence, array_agg(j.n) AS numbers,
                               (array_agg(j.progress ORDER BY j.n DESC) FILTER (WHERE j.progress IS NOT NULL))[1] AS progress
                          FROM unnest(moves) j WHERE j.move = 'renew' GROUP BY 1, 2, 3, 4) j
                 WHERE taskwell.same_id(h.id, j.id) AND h.tenant = j.tenant AND h.token = j.token AND h.fence = j.fence
                RETURNING j.numbers)
            SELECT unnest(renewed.numbers) FROM renewed
        LOOP
            RETURN NEXT result;
        END LOOP;

        moves := ARRAY(SELECT j FROM unnest(moves) j WHERE j.move <> 'renew' AND EXISTS (
            SELECT FROM taskwell.task t WHERE t.id = j.id AND t.tenant = j.tenant FOR NO KEY UPDATE SKIP LOCKED));
        FOR m IN SELECT * FROM unnest(moves) j WHERE j.move IN ('settle', 'revive') LOOP
            FOR result IN SELECT * FROM taskwell.resolve(expects, steps[m.n + 1 : m.n + 1]) LOOP
                INSERT INTO taskwell.held (token, lease_us, ends_us, taken_at, placed_at, fence, known, id, tenant,
                                           queue, worker, run, progress)
                SELECT m.token, m.lease_us, lease_time + m.lease_us, now(), t.placed_at, t.fence, true, t.id,
                       t.tenant, t.target, m.worker, m.run, m.progress
                  FROM taskwell.task t WHERE m.move = 'revive' AND t.id = m.id AND t.tenant = m.tenant;
                RETURN NEXT result;
            END LOOP;
        END LOOP;
    END IF;

    WITH gone AS (
        DELETE FROM taskwell.held h USING unnest(moves) j
         WHERE j.move IN ('release', 'lapse') AND taskwell.same_id(h.id, j.id) AND h.tenant = j.tenant
           AND h.token = j.token AND h.fence = j.fence AND (j.move = 'release' OR h.ends_us <= lease_time)
        RETURNING j.n)
    SELECT array_agg(gone.n) INTO released FROM gone;
    IF hasty AND cardinality(released) = cardinality(steps) THEN
        ending := steps;
    ELSE
        SELECT array_agg(steps[n + 1]) FILTER (WHERE (steps[n + 1]).state NOT IN ('Queued', 'Unknown')),
               array_agg(steps[n + 1]) FILTER (WHERE (steps[n + 1]).state IN ('Queued', 'Unknown'))
          INTO ending, parking FROM unnest(released) n;
    END IF;
    IF ending IS NOT NULL THEN
        RETURN QUERY SELECT * FROM taskwell.finish(ending);
    END IF;
    IF parking IS NOT NULL THEN
        RETURN QUERY SELECT * FROM taskwell.save(expects, parking);
    END IF;

    -- So that others log them, should this worker never hear of the commit. No other function uses this part.
    INSERT INTO taskwell.lease_commit (lease, number, part, made_at, left_ids, left_tenants)
    SELECT lease_id, commit_number, -2, now(), array_agg(j.id), array_agg(j.tenant)
      FROM unnest(moves) j HAVING count(*) > 0;
END
$$;
