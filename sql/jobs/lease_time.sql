-- The time that counts against jobs' leases, in microseconds. Of a longer gap between two ticks only half a second
-- counts, so neither an outage nor a step of the clock uses up a lease.
CREATE OR REPLACE FUNCTION taskwell.lease_time(steady timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT c.elapsed_us + least(greatest(date_part('epoch', steady - c.ticked_at), 0), 0.5) * 1e6
              FROM taskwell.lease_clock c WHERE c.one);
END
$$;

CREATE OR REPLACE FUNCTION taskwell.tick_lease_time(steady timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE taskwell.lease_clock c SET elapsed_us = taskwell.lease_time(steady), ticked_at = steady
     WHERE c.ctid = (SELECT l.ctid FROM taskwell.lease_clock l WHERE l.one FOR UPDATE SKIP LOCKED)
       -- Another daemon's tick may have overtaken this one.
       AND c.ticked_at NOT BETWEEN steady AND steady + interval '1 s';
END
$$;
