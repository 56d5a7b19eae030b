CREATE OR REPLACE FUNCTION taskwell.lock_of(sequence text, tenant text)
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtext(tenant || sequence)
$$;

-- One transaction at a time decides for a sequence. This leaves for review those that another holds, and returns their
-- locks.
--
-- PostgreSQL has room for only so many advisory locks. So sequences form 1,024 groups, and a caller with many locks
-- whole groups. One with few shares the group's lock and takes the sequence's own, since such callers are many and
-- would often meet. The locks' classes are "twsq" and "twsr" in ASCII.
CREATE OR REPLACE FUNCTION taskwell.lock_sequences(sequences taskwell.named[])
RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    are_many CONSTANT boolean := cardinality(sequences) > 64;
    one taskwell.named;
    lock integer;
    busy integer[] := '{}';
BEGIN
    FOREACH one IN ARRAY sequences LOOP
        lock := taskwell.lock_of(one.name, one.tenant);
        CONTINUE WHEN CASE WHEN are_many THEN pg_try_advisory_xact_lock(x'74777371'::integer, lock & 1023)
                           ELSE pg_try_advisory_xact_lock_shared(x'74777371'::integer, lock & 1023)
                                AND pg_try_advisory_xact_lock(x'74777372'::integer, lock) END;
        busy := busy || lock;
    END LOOP;
    IF busy <> '{}' THEN -- by the lock, as callers go: it may have come free for a later sequence that has it too
        PERFORM taskwell.review_sequences(
            ARRAY(SELECT s FROM unnest(sequences) s WHERE taskwell.lock_of(s.name, s.tenant) = ANY (busy)));
    END IF;
    RETURN busy;
END
$$;

-- Lets the first blocked task of each of these sequences go, unless its last is still open or the first has parents
-- to wait for. A task that commits late may have an earlier place than the open one, and then follows it.
-- Returns whether there is news().
CREATE OR REPLACE FUNCTION taskwell.pass_turns(sequences taskwell.named[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    busy CONSTANT integer[] := taskwell.lock_sequences(sequences);
    idle tid[];
    turns taskwell.turn[];
    tasks taskwell.named[];
BEGIN
    SELECT array_agg(last.ctid) FILTER (WHERE next.id IS NULL AND last.id IS NOT NULL),
           array_agg((next.created_at, s.name, s.tenant, next.id)::taskwell.turn) FILTER (WHERE next.id IS NOT NULL),
           array_agg((next.id, s.tenant)::taskwell.named) FILTER (WHERE next.id IS NOT NULL)
      INTO idle, turns, tasks FROM (SELECT DISTINCT * FROM unnest(sequences)) s
      LEFT JOIN LATERAL (SELECT h.ctid, h.id, h.created_at FROM taskwell.turn h
                          WHERE h.sequence = s.name AND h.tenant = s.tenant OFFSET 0) last ON true
      LEFT JOIN LATERAL (SELECT b.id, b.created_at, b.awaits FROM taskwell.blocked b
                          WHERE b.sequence = s.name AND b.tenant = s.tenant
                          ORDER BY b.submit, b.arrival LIMIT 1) next ON NOT next.awaits
     WHERE taskwell.lock_of(s.name, s.tenant) <> ALL (busy) AND NOT EXISTS (
           SELECT FROM taskwell.task t WHERE t.id = last.id AND t.tenant = s.tenant
              AND t.created_at = last.created_at AND t.finished_at IS NULL OFFSET 0);

    IF idle IS NOT NULL THEN
        DELETE FROM taskwell.turn h WHERE h.ctid = ANY (idle);
    END IF;
    IF turns IS NOT NULL THEN
        INSERT INTO taskwell.turn SELECT * FROM unnest(turns)
            ON CONFLICT (sequence, tenant) DO UPDATE SET id = excluded.id, created_at = excluded.created_at;
        PERFORM taskwell.unblock(tasks);
    END IF;
    RETURN turns IS NOT NULL OR busy <> '{}';
END
$$;

CREATE OR REPLACE FUNCTION taskwell.review_sequences(sequences taskwell.named[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.review (tenant, sequence) SELECT DISTINCT s.tenant, s.name FROM unnest(sequences) s;
    PERFORM taskwell.call_for_review();
END
$$;
