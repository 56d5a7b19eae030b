-- A store that went back in time does not know what was sent or cancelled since. These functions notice it, by
-- where the store is and by the marks of a daemon: the latest commits that it saw.

-- Differs for a restored dump and for a copy of the database.
CREATE OR REPLACE FUNCTION taskwell.place()
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT (pg_control_system()).system_identifier || '/' || d.oid
      FROM pg_catalog.pg_database d WHERE d.datname = current_database()
$$;

-- Differs after a failover, and after a recovery to a point in time.
CREATE OR REPLACE FUNCTION taskwell.timeline()
RETURNS text LANGUAGE sql AS $$
    SELECT left(pg_walfile_name(pg_current_wal_insert_lsn()), 8)
$$;

CREATE OR REPLACE FUNCTION taskwell.rewinds()
RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT s.rewinds FROM taskwell.store s WHERE s.one);
END
$$;

-- Declares that the store belongs where it is now.
CREATE OR REPLACE FUNCTION taskwell.vouch()
RETURNS void LANGUAGE sql AS $$
    UPDATE taskwell.store SET place = taskwell.place(), task_table = 'taskwell.task'::regclass,
           timeline = taskwell.timeline(), unproven_since = NULL
     WHERE one
$$;

-- Declares that it went back in time. Nothing starts until hold_restored() has run.
CREATE OR REPLACE FUNCTION taskwell.rewind(cause text, rewinds_seen integer)
RETURNS void LANGUAGE sql AS $$
    SELECT taskwell.vouch();
    UPDATE taskwell.store SET rewinds = greatest(rewinds, rewinds_seen) + 1, rewound_by = cause,
           rewound_at = greatest(rewound_at, clock_timestamp())
     WHERE one
$$;

CREATE OR REPLACE FUNCTION taskwell.whereabouts(s taskwell.store)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT s.place || '/' || s.task_table::text || '/' || s.timeline
$$;

-- Why the store cannot be the one that this daemon knew, or NULL. Marks from before a rewind are dealt with.
CREATE OR REPLACE FUNCTION taskwell.proof_of_rewind(s taskwell.store, marks taskwell.mark[])
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- A restore adds the key last, so this fails for as long as one is still loading tasks.
    PERFORM 'taskwell.task_pkey'::text::regclass;
    IF s.place <> taskwell.place() OR s.task_table <> 'taskwell.task'::regclass THEN
        RETURN 'it is not the database that it was migrated in';
    END IF;
    PERFORM FROM unnest(marks) m LEFT JOIN taskwell.lease l ON l.id = m.lease
      WHERE m.rewinds >= s.rewinds
        AND (l.id IS NULL OR (m.commit >= l.oldest_open AND m.commit > l.reaped AND NOT EXISTS (
             SELECT FROM taskwell.lease_commit c WHERE c.lease = m.lease AND c.number = m.commit)));
    IF NOT FOUND THEN -- a move or a failover may lose renewals alone and be whole, but a store that stayed cannot
        PERFORM FROM unnest(marks) m JOIN taskwell.lease l ON l.id = m.lease
          WHERE m.rewinds >= s.rewinds AND m.renewal > l.renewals AND l.renewed_in = taskwell.whereabouts(s)
            AND s.timeline = taskwell.timeline();
    END IF;
    RETURN CASE WHEN FOUND THEN 'it lacks a commit that this daemon saw' END;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.distrust()
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'it may have gone back in time, and is being checked' USING ERRCODE = 'TW001';
END
$$;

-- Guards each new connection. One that writes names its lease.
CREATE OR REPLACE FUNCTION taskwell.check_trust(lease_id bigint, marks taskwell.mark[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM taskwell.store s
      WHERE s.one AND s.rewound_by IS NULL AND s.timeline = taskwell.timeline()
        AND taskwell.proof_of_rewind(s, marks) IS NULL
        AND (lease_id IS NULL OR EXISTS (SELECT FROM taskwell.lease l WHERE l.id = lease_id));
    IF NOT FOUND THEN
        PERFORM taskwell.distrust();
    END IF;
END
$$;

-- Judges the store: 'trusted', 'rewound' until its tasks are held, or 'unproven' while a new timeline waits for
-- other daemons' marks. One daemon's are enough if its commits waited for a standby and it missed no renewal.
CREATE OR REPLACE FUNCTION taskwell.judge_store(own_instance text, patience_us bigint, marks taskwell.mark[])
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    here CONSTANT text := taskwell.timeline();
    s taskwell.store;
    cause text;
    own bigint[];
    enough boolean;
BEGIN
    SELECT * INTO STRICT s FROM taskwell.store WHERE one;
    IF s.rewound_by IS NULL AND (s.timeline <> here OR taskwell.proof_of_rewind(s, marks) IS NOT NULL) THEN
        SELECT * INTO s FROM taskwell.store WHERE one FOR UPDATE;
        cause := taskwell.proof_of_rewind(s, marks);
    END IF;
    IF s.rewound_by IS NOT NULL THEN
        RETURN 'rewound';
    ELSIF cause IS NULL AND s.timeline = here THEN
        RETURN 'trusted';
    END IF;

    IF cause IS NULL THEN
        SELECT array_agg(m.lease) FILTER (WHERE m.complete),
               bool_and(m.synchronous AND m.renewal <= l.renewals) FILTER (WHERE l.ended_at IS NULL)
          INTO own, enough
          FROM unnest(marks) m JOIN taskwell.lease l ON l.id = m.lease
         WHERE m.rewinds = s.rewinds;
        UPDATE taskwell.lease l SET proved_on = here
         WHERE own IS NOT NULL AND l.ended_at IS NULL AND (l.id = ANY (own) OR l.instance = own_instance);
        IF enough OR (own IS NOT NULL AND NOT EXISTS (
                      SELECT FROM taskwell.lease l WHERE l.ended_at IS NULL AND l.proved_on IS DISTINCT FROM here)) THEN
            PERFORM taskwell.vouch();
            RETURN 'trusted';
        ELSIF s.unproven_since IS NULL OR s.unproven_since > now() THEN
            UPDATE taskwell.store SET unproven_since = now() WHERE one;
            RETURN 'unproven';
        ELSIF now() < s.unproven_since + patience_us * interval '1 us' THEN
            RETURN 'unproven';
        END IF;
        cause := 'it is on a new timeline, and not every daemon has shown that nothing was lost';
    END IF;
    RAISE LOG 'taskwell found that its store went back in time: %', cause USING DETAIL = (
        SELECT concat('Marks and their leases: ', string_agg(format('%s %s', m, l), ', '))
          FROM unnest(marks) m LEFT JOIN taskwell.lease l ON l.id = m.lease);
    PERFORM taskwell.rewind(cause, (SELECT max(m.rewinds) FROM unnest(marks) m));
    RETURN 'rewound';
END
$$;
