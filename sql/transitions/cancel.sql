-- Cancels each task that cannot have had an outside effect: it waits as Queued, or it has no target. Any other
-- open task only gets the request, and its kind decides. A finished task stays as it is.
-- Returns each task that exists. `ended` says that this call made it Cancelled, and `held` that it had a slot.
CREATE OR REPLACE FUNCTION taskwell.cancel(keys taskwell.key[])
RETURNS TABLE (n integer, ended boolean, held boolean, task taskwell.shown) LANGUAGE plpgsql AS $$
DECLARE
    k taskwell.key;
    stored taskwell.task;
    step taskwell.step;
BEGIN
    FOREACH k IN ARRAY keys LOOP
        n := k.n;
        ended := false;
        held := false;
        UPDATE taskwell.task t SET cancel_requested = true
         WHERE t.id = k.id AND t.tenant = k.tenant AND t.finished_at IS NULL RETURNING * INTO stored;
        IF FOUND AND stored.state <> 'Unknown' THEN
            held := NOT taskwell.dequeue(stored);
            ended := NOT held OR (stored.target = '' AND stored.kind NOT IN ('event', 'replay'));
        END IF;
        IF ended THEN
            step := taskwell.step_of(stored);
            step.state := 'Cancelled';
            IF held THEN
                step.reason := NULL;
                SELECT t.started_at INTO step.started_at FROM taskwell.tasks t
                 WHERE t.id = k.id AND t.tenant = k.tenant;
            END IF;
            PERFORM taskwell.finish(ARRAY[step]);
        END IF;

        SELECT * INTO task FROM taskwell.shown t WHERE t.id = k.id AND t.tenant = k.tenant;
        CONTINUE WHEN NOT FOUND;
        held := held OR task.state = 'Running';
        RETURN NEXT;
    END LOOP;
END
$$;
