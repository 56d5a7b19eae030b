-- Commits what a person decided about tasks that wait. It passes over one that a worker has claimed meanwhile.
CREATE OR REPLACE FUNCTION taskwell.resolve(expects timestamptz, steps taskwell.step[])
RETURNS SETOF taskwell.saved LANGUAGE plpgsql AS $$
DECLARE
    step taskwell.step;
    task taskwell.task;
    endings taskwell.step[];
    others taskwell.step[];
BEGIN
    FOREACH step IN ARRAY steps LOOP
        SELECT * INTO task FROM taskwell.task t
         WHERE t.id = step.id AND t.tenant = step.tenant AND t.fence = step.fence AND t.placed_at = step.placed_at
           FOR NO KEY UPDATE;
        CONTINUE WHEN NOT FOUND;
        CONTINUE WHEN NOT taskwell.dequeue(task);
        IF step.state::taskwell.state >= 'Succeeded' THEN
            endings := endings || step;
        ELSE
            others := others || step;
        END IF;
    END LOOP;
    -- Of two steps for one task, the fence lets only one through. The endings come last, since they may let go a
    -- blocked task that save() would then queue again.
    IF others IS NOT NULL THEN
        RETURN QUERY SELECT * FROM taskwell.save(expects, others);
    END IF;
    IF endings IS NOT NULL THEN
        RETURN QUERY SELECT * FROM taskwell.finish(endings);
    END IF;
END
$$;
