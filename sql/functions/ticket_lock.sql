-- The advisory lock that a commit holds, shared, while it takes tasks. Whoever gets it exclusively knows that
-- no such commit is under way. Ticket 0 stands for all the tickets of the lease.
CREATE OR REPLACE FUNCTION taskwell.ticket_lock(lease_id bigint, ticket bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashint8extended(ticket, lease_id)
$$;
