-- Renews a lease. `doubted` are tickets whose commit was never answered: their tasks, if any, go back to the
-- queue. Returns the doubted tickets that are now settled, as `floor` keeps any late commit out.
-- Lists are separated by commas.
CREATE OR REPLACE FUNCTION taskwell.renew(
    lease_id bigint, lease_home text, lease_us bigint, lease_floor bigint, held_tickets text, doubted text,
    known_lanes text)
RETURNS SETOF bigint LANGUAGE plpgsql AS $$
DECLARE
    doubted_tickets CONSTANT bigint[] := string_to_array(doubted, ',');
    renewed taskwell.lease;
BEGIN
    INSERT INTO taskwell.lane SELECT unnest(string_to_array(known_lanes, ',')) ORDER BY 1 ON CONFLICT DO NOTHING;

    INSERT INTO taskwell.lease AS l
    VALUES (lease_id, lease_home, clock_timestamp() + lease_us * interval '1 microsecond', lease_floor,
            string_to_array(held_tickets, ',')::bigint[] || doubted_tickets)
        ON CONFLICT (id) DO UPDATE
       SET expires_at = excluded.expires_at, floor = excluded.floor, held = excluded.held
     WHERE l.floor <= excluded.floor -- a renewal may come late too
    RETURNING * INTO renewed;

    IF FOUND THEN
        RETURN QUERY SELECT ticket FROM unnest(doubted_tickets) ticket, taskwell.release(renewed, ticket) r
                      WHERE r.complete AND ticket < lease_floor;
    END IF;
END
$$;
