-- Begins a transaction that takes tasks, and returns its time.
--
-- Closing a connection does not stop a statement, so this may run long after its worker died or gave up on
-- it. Either a lease covers the ticket when the transaction commits, or the transaction fails.
CREATE OR REPLACE FUNCTION taskwell.open_ticket(
    lease_id bigint, ticket bigint, lease_floor bigint, lease_home text, lease_us bigint)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    stored_floor bigint;
    locked text;
BEGIN
    locked := pg_advisory_xact_lock_shared(taskwell.ticket_lock(lease_id, 0));
    locked := pg_advisory_xact_lock_shared(taskwell.ticket_lock(lease_id, ticket));

    SELECT l.floor INTO stored_floor FROM taskwell.lease l WHERE l.id = lease_id;
    IF NOT FOUND THEN
        INSERT INTO taskwell.lease AS l
        VALUES (lease_id, lease_home, now() + lease_us * interval '1 microsecond', lease_floor, '{}')
        ON CONFLICT (id) DO UPDATE SET floor = l.floor
        RETURNING l.floor INTO stored_floor;
    END IF;
    IF ticket < stored_floor THEN
        RAISE 'ticket % of lease % came after its worker gave up on it', ticket, lease_id;
    END IF;
    RETURN now();
END
$$;
