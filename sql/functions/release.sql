-- Puts a lease's Running tasks back at the head of the queue. Returns how many, and whether that is all for
-- good: none was locked, and no commit that could add one is under way.
--
-- With a ticket, it is only that ticket's tasks, and their living worker vouches that it never began them.
CREATE OR REPLACE FUNCTION taskwell.release(
    holder taskwell.lease, unused_ticket bigint, OUT released integer, OUT complete boolean)
LANGUAGE plpgsql AS $$
DECLARE
    orphan record;
BEGIN
    released := 0;
    complete := pg_try_advisory_xact_lock(taskwell.ticket_lock(holder.id, coalesce(unused_ticket, 0)));

    FOR orphan IN SELECT t.id, t.tenant, t.fence, t.starts - (unused_ticket IS NOT NULL)::integer AS starts
                    FROM taskwell.running(holder) t WHERE t.ticket = coalesce(unused_ticket, t.ticket) LOOP
        PERFORM FROM taskwell.task t WHERE t.id = orphan.id AND t.tenant = orphan.tenant
            AND t.fence = orphan.fence FOR NO KEY UPDATE SKIP LOCKED;
        complete := complete AND FOUND;
        CONTINUE WHEN NOT FOUND;

        UPDATE taskwell.task t
           SET fence = t.fence + 1, starts = orphan.starts, due_at = t.created_at,
               started_at = CASE WHEN orphan.starts > 0 THEN t.started_at END,
               reason = CASE WHEN orphan.starts > 0 THEN 'interrupted' END,
               detour = CASE WHEN orphan.starts > 0 AND t.doubtful THEN 'Unknown'
                             ELSE 'Queued' END::taskwell.detour
         WHERE t.id = orphan.id AND t.tenant = orphan.tenant;
        released := released + 1;
    END LOOP;
END
$$;
