-- Commits what was learnt of tasks that stay open and are not in the queue: Running, or parked as Queued or
-- Unknown. No row comes back for one whose fence is not the one that its writer knows.
--
-- `started_at` is given by whoever holds the task's slot. A task that is parked with no delay keeps its place at
-- the head of the queue, and one with a NULL delay waits for a person. One that is parked as Queued after a
-- cancel was requested is Cancelled, just as if the cancel had come a moment later.
CREATE OR REPLACE FUNCTION taskwell.save(expects timestamptz, steps taskwell.step[])
RETURNS SETOF taskwell.saved LANGUAGE plpgsql AS $$
DECLARE
    steady CONSTANT timestamptz := taskwell.steady(expects);
    results taskwell.saved[];
    places taskwell.place[];
    unslotted taskwell.place[]; -- of tasks that may still be blocked
    expiries taskwell.expiry[];
    step taskwell.step;
BEGIN
    WITH saved AS (
        UPDATE taskwell.task t
           SET state = s.state::taskwell.state, fence = t.fence + 1, progress = s.progress, reason = s.reason,
               trouble = taskwell.trouble(s.state, s.reason), key = coalesce(t.key, s.key),
               doubtful = s.state = 'Unknown' OR (s.state = 'Running' AND s.doubtful),
               runs = t.runs + (s.started_at IS NOT NULL AND s.state <> 'Running')::integer,
               started_at = coalesce(t.started_at, s.started_at),
               placed_at = CASE WHEN s.state = 'Running' THEN t.placed_at ELSE now() END, by_wall = false,
               due_at = CASE WHEN s.delay_us = 0 THEN t.created_at + (steady - now())
                             ELSE steady + s.delay_us * interval '1 us' END
          FROM unnest(steps) s
         WHERE taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant AND t.fence = s.fence
           AND t.placed_at = s.placed_at AND t.finished_at IS NULL AND NOT (s.state = 'Queued' AND t.cancel_requested)
        RETURNING (s.n, CASE WHEN s.delay_us = 0 THEN t.due_at END, s.state, t.fence, t.runs, t.cancel_requested,
                   t.placed_at, NULL, now() + (t.due_at - steady), NULL)::taskwell.saved AS result,
                  (t.due_at, t.created_at, taskwell.stage(t.state, t.runs), t.priority, false, t.tenant, t.kind,
                   t.target, t.id, t.reason, s.delay_us = 0)::taskwell.place AS place,
                  s.started_at IS NULL AND (t.follows IS NOT NULL OR t.sequence IS NOT NULL) AS maybe_blocked,
                  CASE WHEN s.state = 'Queued' THEN t.deadline END AS deadline)
    SELECT array_agg(result), array_agg(place) FILTER (WHERE (place).due_at IS NOT NULL AND NOT maybe_blocked),
           array_agg(place) FILTER (WHERE maybe_blocked),
           array_agg((deadline, (place).tenant, (place).id, NULL)::taskwell.expiry) FILTER (WHERE deadline IS NOT NULL)
      INTO results, places, unslotted, expiries FROM saved;
    IF unslotted IS NOT NULL THEN
        places := places || taskwell.keep_blocked(unslotted);
    END IF;
    IF expiries IS NOT NULL THEN
        INSERT INTO taskwell.expiry SELECT * FROM unnest(expiries) ON CONFLICT DO NOTHING;
    END IF;
    PERFORM taskwell.enqueue(places) WHERE places IS NOT NULL;
    RETURN QUERY SELECT * FROM unnest(results);

    IF results IS NULL OR cardinality(results) < cardinality(steps) THEN
        FOR step IN SELECT * FROM unnest(steps) s WHERE s.state = 'Queued' LOOP
            step.state := 'Cancelled';
            RETURN QUERY SELECT * FROM taskwell.finish(ARRAY[step]); -- the fence passes over all the others
        END LOOP;
    END IF;
END
$$;

-- A restore, a callback or a person may change a blocked task, but cannot let it go. Returns the places of the others.
CREATE OR REPLACE FUNCTION taskwell.keep_blocked(places taskwell.place[])
RETURNS taskwell.place[] LANGUAGE plpgsql AS $$
DECLARE
    place taskwell.place;
    others taskwell.place[];
BEGIN
    FOREACH place IN ARRAY places LOOP
        UPDATE taskwell.blocked b SET due_at = place.due_at, by_wall = place.by_wall, stage = place.stage, reason = place.reason
         WHERE b.id = place.id AND b.tenant = place.tenant;
        IF NOT FOUND AND place.due_at IS NOT NULL THEN
            others := others || place;
        END IF;
    END LOOP;
    RETURN others;
END
$$;

-- A task's state, unless all is well with it.
CREATE OR REPLACE FUNCTION taskwell.trouble(state text, reason text)
RETURNS taskwell.state LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN state IN ('Unknown', 'Failed', 'Cancelled') OR reason IS NOT NULL THEN state::taskwell.state END
$$;

-- The step that leaves a task as it is, for SQL's own transitions to alter.
CREATE OR REPLACE FUNCTION taskwell.step_of(t taskwell.task)
RETURNS taskwell.step LANGUAGE sql STABLE AS $$
    SELECT 0, t.id, t.tenant, t.placed_at, t.fence, t.state::text, NULL::timestamptz, t.progress, NULL, NULL, NULL,
           t.reason, t.doubtful, 0::bigint, NULL::text
$$;
