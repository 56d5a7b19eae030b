-- Does a bounded share of what is left for review, and ends the tasks that are skipped or past their deadline.
-- Returns as much of each of those as the log needs, then its news(), and last its next_advance().
--
-- It passes over what was due before `since`, and so over the dead rows that an old snapshot keeps.
CREATE OR REPLACE FUNCTION taskwell.advance(lease_id bigint, commit_number bigint, since timestamptz)
RETURNS TABLE (news text, wait_us bigint, oldest timestamptz, id text, tenant text, kind text, target text, state text,
               error_code text, reason text, request_id text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    most CONSTANT integer := 400;
    children taskwell.named[];
    parents taskwell.bookmark[];
    sequences taskwell.named[];
    doomed taskwell.doom[];
    overdue taskwell.step[];
    steps taskwell.step[];
BEGIN
    since := least(since, now() - interval '1 s');
    WITH taken AS (
        DELETE FROM taskwell.review r WHERE r.ctid = ANY (ARRAY(
            SELECT r.ctid FROM taskwell.review r WHERE r.made_at >= since ORDER BY r.made_at LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING r.*)
    SELECT array_agg((r.child, r.tenant)::taskwell.named) FILTER (WHERE r.child IS NOT NULL),
           array_agg((r.parent, r.tenant, r.passed)::taskwell.bookmark ORDER BY r.made_at) FILTER (WHERE r.parent IS NOT NULL),
           array_agg((r.sequence, r.tenant)::taskwell.named) FILTER (WHERE r.sequence IS NOT NULL)
      INTO children, parents, sequences FROM taken r;

    IF parents IS NOT NULL THEN
        children := children || taskwell.dependents(parents, most);
    END IF;
    IF children IS NOT NULL THEN
        doomed := taskwell.weigh(children, true);
    END IF;
    IF doomed IS NOT NULL THEN
        steps := taskwell.skips(doomed, most);
        PERFORM taskwell.finish(steps);
    END IF;
    IF sequences IS NOT NULL THEN
        PERFORM taskwell.pass_turns(sequences);
    END IF;
    overdue := taskwell.expiries(since, most);
    IF overdue IS NOT NULL THEN -- the endings come last, as in resolve()
        PERFORM taskwell.save(NULL, array_agg(s)) FROM unnest(overdue) s WHERE s.state = 'Unknown' HAVING count(*) > 0;
        PERFORM taskwell.finish(ARRAY(SELECT s FROM unnest(overdue) s WHERE s.state <> 'Unknown'));
        steps := steps || overdue;
    END IF;
    IF steps IS NOT NULL THEN
        INSERT INTO taskwell.lease_commit (lease, number, part, made_at, left_ids, left_tenants)
        SELECT lease_id, commit_number, -1, now(), array_agg(s.id), array_agg(s.tenant) FROM unnest(steps) s;
        RETURN QUERY
        SELECT NULL, NULL::bigint, NULL::timestamptz, t.id, t.tenant, t.kind, t.target, t.state::text, t.error_code,
               t.reason, t.request_id
          FROM (SELECT DISTINCT s.id, s.tenant FROM unnest(steps) s) s
          JOIN taskwell.task t ON taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant;
    END IF;

    FOR news IN SELECT * FROM taskwell.news() told WHERE told <> '' LOOP
        RETURN NEXT;
    END LOOP;
    news := NULL;
    SELECT * INTO wait_us, oldest FROM taskwell.next_advance(since);
    RETURN NEXT;
END
$$;

-- How long it is until advance() has something to do, and from where it has to look; both NULL if that is not within a
-- second. The wait is negative only if a deadline has passed.
CREATE OR REPLACE FUNCTION taskwell.next_advance(since timestamptz, OUT wait_us bigint, OUT oldest timestamptz)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT least(CASE WHEN review IS NOT NULL THEN 0 END, ceil(extract(epoch FROM expiry - clock_timestamp()) * 1000000)),
           least(review, expiry)
      INTO wait_us, oldest
      FROM (SELECT (SELECT min(r.made_at) FROM taskwell.review r WHERE r.made_at >= coalesce(since, '-infinity')) AS review,
                   (SELECT min(x.deadline) FROM taskwell.expiry x
                     WHERE x.deadline BETWEEN coalesce(since, '-infinity') AND now() + interval '1 s') AS expiry OFFSET 0) next;
END
$$;

-- The steps that skip these tasks, and up to `most` of those that needed them to succeed, and so on down.
--
-- One that is in doubt cannot be called Cancelled. It is let go with a cancel request: to be asked about, never sent.
CREATE OR REPLACE FUNCTION taskwell.skips(doomed taskwell.doom[], most integer)
RETURNS taskwell.step[] LANGUAGE plpgsql AS $$
DECLARE
    doom record;
    task taskwell.task;
    steps taskwell.step[];
    steps_below taskwell.step[];
    busy taskwell.named[];
BEGIN
    FOR doom IN
        WITH RECURSIVE below AS (
            SELECT d.id COLLATE "C", d.tenant, d.cause COLLATE "C", false AS is_below FROM unnest(doomed) d
            UNION
            SELECT d.child, b.tenant, format('task %s was cancelled', to_json(b.id)), true FROM below b, LATERAL (
                SELECT d.child FROM taskwell.dependency d
                 WHERE d.parent = taskwell.first_try(b.id) AND d.tenant = b.tenant AND d.stands_for = b.id
                   AND d.condition = 'succeeded'
                   AND EXISTS (SELECT FROM taskwell.blocked q WHERE q.id = d.child AND q.tenant = b.tenant AND q.stage < 2 OFFSET 0)
                 LIMIT most) d
             WHERE b.is_below OR EXISTS (
                   SELECT FROM taskwell.blocked q WHERE q.id = b.id AND q.tenant = b.tenant AND q.stage < 2 OFFSET 0))
        SELECT DISTINCT ON (b.id, b.tenant) * FROM (SELECT * FROM below LIMIT cardinality(doomed) + most) b
         ORDER BY b.id, b.tenant, b.is_below
    LOOP
        SELECT t.* INTO task FROM taskwell.blocked b, taskwell.task t
         WHERE b.id = doom.id AND b.tenant = doom.tenant AND t.id = doom.id AND t.tenant = doom.tenant
           FOR UPDATE OF b SKIP LOCKED FOR NO KEY UPDATE OF t SKIP LOCKED;
        IF NOT FOUND THEN
            busy := busy || (doom.id, doom.tenant)::taskwell.named;
        ELSIF doom.is_below AND task.state = 'Queued' THEN
            steps_below := steps_below || taskwell.last_step(task, 'Cancelled', 'skipped', doom.cause);
        ELSIF task.state = 'Queued' THEN
            steps := steps || taskwell.last_step(task, 'Cancelled', 'skipped', doom.cause);
        ELSE
            UPDATE taskwell.task t SET cancel_requested = true WHERE t.id = doom.id AND t.tenant = doom.tenant;
            PERFORM taskwell.stop_awaiting(ARRAY[(doom.id, doom.tenant)::taskwell.named]);
        END IF;
    END LOOP;
    IF busy IS NOT NULL THEN
        PERFORM taskwell.review_children(busy);
        RETURN steps; -- the others may hang on one that has not ended
    END IF;
    RETURN steps || steps_below;
END
$$;

-- Takes out of the queue up to `most` Queued tasks whose deadline has passed, and returns the steps that end them, or
-- that leave a lapsed job in doubt. It forgets any other, since save() notes the deadline again for a task that comes
-- back. Locked tasks are passed over and do not count, so several workers can share a burst.
CREATE OR REPLACE FUNCTION taskwell.expiries(since timestamptz, most integer)
RETURNS taskwell.step[] LANGUAGE plpgsql AS $$
DECLARE
    due taskwell.expiry[];
BEGIN
    WITH taken AS (
        DELETE FROM taskwell.expiry x WHERE x.ctid = ANY (ARRAY(
            SELECT x.ctid FROM taskwell.expiry x
             WHERE x.deadline BETWEEN since AND now() AND (
                   EXISTS (SELECT FROM taskwell.task t WHERE t.id = x.id AND t.tenant = x.tenant FOR NO KEY UPDATE SKIP LOCKED)
                   OR NOT EXISTS (SELECT FROM taskwell.task t WHERE t.id = x.id AND t.tenant = x.tenant OFFSET 0))
             ORDER BY x.deadline LIMIT most))
        RETURNING x)
    SELECT array_agg(x) INTO due FROM taken;

    RETURN (
        SELECT array_agg(CASE WHEN t.reason = 'lease_lapsed' THEN taskwell.leave_in_doubt(t)
                              WHEN x.refusal IS NULL THEN taskwell.last_step(t, 'Failed', 'expired', 'its deadline has passed')
                              ELSE taskwell.last_step(t, 'Failed', 'invalid_task', x.refusal) END)
          FROM unnest(due) x JOIN taskwell.task t ON taskwell.same_id(t.id, x.id) AND t.tenant = x.tenant
         WHERE CASE WHEN t.state = 'Queued' AND (t.deadline = x.deadline OR (x.refusal IS NOT NULL AND t.runs = 0))
                    THEN taskwell.dequeue(t) END);
END
$$;

-- The step that ends a task which has no slot, with an error. It is step_of() as an expression, which is far cheaper.
CREATE OR REPLACE FUNCTION taskwell.last_step(t taskwell.task, state text, code text, message text)
RETURNS taskwell.step LANGUAGE sql IMMUTABLE AS $$
    SELECT (0, t.id, t.tenant, t.placed_at, t.fence, state, NULL, t.progress, NULL, code, message, code, t.doubtful, 0, NULL
           )::taskwell.step
$$;
