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
CREATE OR REPLACE FUNCTION taskwell.pass_turns(sequences taskwell.named[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    busy CONSTANT integer[] := taskwell.lock_sequences(sequences);
    tasks taskwell.named[];
BEGIN
    WITH vacant AS MATERIALIZED (
        SELECT s.name, s.tenant, last.ctid, next.id, next.created_at
          FROM (SELECT DISTINCT s.* FROM unnest(sequences) s WHERE taskwell.lock_of(s.name, s.tenant) <> ALL (busy)) s
          LEFT JOIN LATERAL (SELECT h.ctid, h.id, h.created_at FROM taskwell.turn h
                              WHERE h.sequence = s.name AND h.tenant = s.tenant OFFSET 0) last ON true
          LEFT JOIN LATERAL (SELECT b.id, b.created_at, b.awaits FROM taskwell.blocked b
                              WHERE b.sequence = s.name AND b.tenant = s.tenant
                              ORDER BY b.submit, b.arrival LIMIT 1) next ON NOT next.awaits
         WHERE last.id IS NULL OR NOT EXISTS (
               SELECT FROM taskwell.task t WHERE t.id = last.id AND t.tenant = s.tenant
                  AND t.created_at = last.created_at AND t.finished_at IS NULL OFFSET 0)
    ), idle AS (
        DELETE FROM taskwell.turn h WHERE h.ctid = ANY (ARRAY(SELECT v.ctid FROM vacant v WHERE v.id IS NULL))
    ), passed AS (
        UPDATE taskwell.turn h SET id = v.id, created_at = v.created_at FROM vacant v
         WHERE h.ctid = v.ctid AND v.id IS NOT NULL
    ), begun AS (
        INSERT INTO taskwell.turn (sequence, tenant, id, created_at)
        SELECT v.name, v.tenant, v.id, v.created_at FROM vacant v WHERE v.ctid IS NULL AND v.id IS NOT NULL)
    SELECT array_agg((v.id, v.tenant)::taskwell.named) INTO tasks FROM vacant v WHERE v.id IS NOT NULL;

    IF tasks IS NOT NULL THEN
        PERFORM taskwell.unblock(tasks);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.review_sequences(sequences taskwell.named[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.review (tenant, sequence) SELECT DISTINCT s.tenant, s.name FROM unnest(sequences) s;
    PERFORM taskwell.call_for_review();
END
$$;
