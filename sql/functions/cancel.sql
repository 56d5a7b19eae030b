-- Cancels each task that cannot have had an outside effect: it is Queued, or its lane has no supplier or
-- command. Any other open task only gets the request, and its kind decides. A finished task stays as it is.
-- Returns each task that exists; `ended` says that this call made it Cancelled.
CREATE OR REPLACE FUNCTION taskwell.cancel(keys taskwell.key[])
RETURNS TABLE (n integer, ended boolean, task taskwell.task) LANGUAGE plpgsql AS $$
DECLARE
    k taskwell.key;
BEGIN
    FOREACH k IN ARRAY keys LOOP
        SELECT * INTO task FROM taskwell.task t
         WHERE t.id = k.id AND t.tenant = k.tenant FOR NO KEY UPDATE;
        CONTINUE WHEN NOT FOUND;

        n := k.n;
        ended := task.finished_at IS NULL
             AND (task.detour IS NOT DISTINCT FROM 'Queued' OR strpos(task.lane, '/') = 0);
        IF ended THEN
            UPDATE taskwell.task t
               SET cancel_requested = true, detour = 'Cancelled', finished_at = now(), due_at = NULL,
                   fence = t.fence + 1
             WHERE t.id = k.id AND t.tenant = k.tenant RETURNING * INTO task;
            PERFORM taskwell.announce(task.id, task.tenant, task.notify, task.request_id)
              WHERE task.notify IS NOT NULL;
        ELSIF task.finished_at IS NULL THEN
            UPDATE taskwell.task t SET cancel_requested = true
             WHERE t.id = k.id AND t.tenant = k.tenant RETURNING * INTO task;
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
