-- Cancels each task that cannot have had an outside effect: it waits as Queued, or it has no target. Any other
-- open task only gets the request, and its kind decides. A finished task stays as it is.
-- Returns each task that exists. `ended` says that this call made it Cancelled, and `held` that it had a slot.
CREATE OR REPLACE FUNCTION taskwell.cancel(keys taskwell.key[])
RETURNS TABLE (n integer, ended boolean, held boolean, task taskwell.shown) LANGUAGE plpgsql AS $$
DECLARE
    asked record;
    stored taskwell.task;
    step taskwell.step;
    steps taskwell.step[];
    ended_keys integer[] := '{}';
    held_keys integer[] := '{}';
BEGIN
    FOR asked IN
        UPDATE taskwell.task t SET cancel_requested = true FROM unnest(keys) k
         WHERE taskwell.same_id(t.id, k.id) AND t.tenant = k.tenant AND t.finished_at IS NULL
        RETURNING k.n, t AS stored
    LOOP
        stored := asked.stored;
        CONTINUE WHEN stored.state = 'Unknown';
        step := taskwell.step_of(stored);
        step.state := 'Cancelled';
        IF NOT taskwell.dequeue(stored) THEN
            held_keys := held_keys || asked.n;
            CONTINUE WHEN stored.target <> '' OR stored.kind IN ('event', 'replay');
            step.reason := NULL;
            SELECT t.started_at INTO step.started_at FROM taskwell.tasks t
             WHERE t.id = stored.id AND t.tenant = stored.tenant;
        END IF;
        steps := steps || step;
        ended_keys := ended_keys || asked.n;
    END LOOP;
    PERFORM taskwell.finish(steps) WHERE steps IS NOT NULL;
    RETURN QUERY
    SELECT k.n, k.n = ANY (ended_keys), k.n = ANY (held_keys) OR t.state = 'Running', t
      FROM unnest(keys) k JOIN taskwell.shown t ON taskwell.same_id(t.id, k.id) AND t.tenant = k.tenant;
END
$$;
