-- Cancels each task that cannot have had an outside effect: it is Queued, or its lane has no supplier or
-- command. Any other open task only gets the request, and its kind decides. A finished task stays as it is.
-- Returns each task that exists; `ended` says that this call made it Cancelled.
CREATE OR REPLACE FUNCTION taskwell.cancel(ids text[], tenants text[])
RETURNS TABLE (n integer, ended boolean, task taskwell.task) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. cardinality(ids) LOOP
        SELECT * INTO task FROM taskwell.task t
         WHERE t.id = ids[i] AND t.tenant = tenants[i] FOR NO KEY UPDATE;
        CONTINUE WHEN NOT FOUND;

        n := i;
        ended := task.finished_at IS NULL
             AND (task.detour IS NOT DISTINCT FROM 'Queued' OR strpos(task.lane, '/') = 0);
        IF ended THEN
            UPDATE taskwell.task t
               SET cancel_requested = true, detour = 'Cancelled', finished_at = now(), due_at = NULL,
                   fence = t.fence + 1
             WHERE t.id = ids[i] AND t.tenant = tenants[i] RETURNING * INTO task;
            PERFORM taskwell.announce(task.id, task.tenant, task.notify, task.request_id)
              WHERE task.notify IS NOT NULL;
        ELSIF task.finished_at IS NULL THEN
            UPDATE taskwell.task t SET cancel_requested = true
             WHERE t.id = ids[i] AND t.tenant = tenants[i] RETURNING * INTO task;
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
