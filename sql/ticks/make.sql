-- Any worker's poll makes the ticks that are due. The transaction that inserts a tick's task also moves its schedule
-- on, under the row's lock, so there is no leader. Nor does it rest on the task's id, which retention frees.

-- Makes a bounded share of the ticks that are due, and returns how long it is until the next. `lookback` is as for
-- promote(). With nothing to do it reads one entry of each of two indexes.
CREATE OR REPLACE FUNCTION taskwell.tick(expects timestamptz, wall timestamptz, lookback interval)
RETURNS interval LANGUAGE plpgsql AS $$
DECLARE
    since CONSTANT timestamptz := coalesce(wall - lookback, '-infinity');
    first timestamptz;
    stepped boolean;
BEGIN
    FOR pass IN 1 .. 2 LOOP
        SELECT (SELECT s.next_tick FROM taskwell.schedule s WHERE s.next_tick >= since ORDER BY s.next_tick LIMIT 1),
               EXISTS (SELECT FROM taskwell.schedule s WHERE s.planned_from > wall + interval '1 min')
          INTO first, stepped;
        EXIT WHEN pass = 2 OR NOT coalesce(first <= wall OR stepped, false);
        PERFORM taskwell.make_ticks(expects, since, wall);
        PERFORM taskwell.plan_again(wall) WHERE stepped;
    END LOOP;
    RETURN CASE WHEN stepped THEN '0' ELSE first - wall END;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.make_ticks(expects timestamptz, since timestamptz, wall timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    store taskwell.store;
    daemons CONSTANT text[] := taskwell.recent_instances();
    s taskwell.schedule;
    has_zone boolean;
    tick timestamptz;
    skips boolean;
    new taskwell.new_task;
    tasks taskwell.new_task[] := '{}';
    bytes bigint := 0;
BEGIN
    -- A connection can outlive the store that it was checked against.
    SELECT * INTO store FROM taskwell.store t
     WHERE t.one AND t.rewound_by IS NULL AND t.task_table = 'taskwell.task'::regclass;
    IF NOT FOUND THEN
        PERFORM taskwell.distrust();
    END IF;

    FOR s IN SELECT * FROM taskwell.schedule due WHERE due.next_tick BETWEEN since AND wall
              ORDER BY due.next_tick LIMIT 100 FOR UPDATE SKIP LOCKED LOOP
        -- A server may have lost the zone in an upgrade. That pauses the schedule after this tick.
        has_zone := taskwell.has_zone(s.timing);
        tick := CASE WHEN has_zone THEN taskwell.latest_tick(s.timing, s.next_tick, wall) ELSE s.next_tick END;
        skips := false;
        IF s.skips_overlap THEN
            skips := taskwell.is_tick_open(s);
        END IF;

        IF NOT s.spent @> tick AND NOT skips THEN
            new := taskwell.task_of_tick(s, tick, store);
            new.arrival := cardinality(tasks);
            tasks := tasks || new;
            bytes := bytes + octet_length(new.draft);
            s.last_tick := tick;
            IF NOT taskwell.is_still_allowed(new.tenant, new.kind, new.target, daemons) THEN
                INSERT INTO taskwell.expiry (deadline, tenant, id, refusal)
                VALUES (now(), new.tenant, new.id, 'no daemon has settings that allow the task of this schedule')
                    ON CONFLICT DO NOTHING;
            END IF;
        END IF;

        s.spent := taskwell.spend(s, tick);
        UPDATE taskwell.schedule t
           SET next_tick = CASE WHEN has_zone THEN taskwell.unspent_tick_after(s.timing, s.spent, tick) END,
               planned_from = CASE WHEN has_zone THEN tick END, spent = s.spent, last_tick = s.last_tick,
               last_skipped = CASE WHEN skips THEN tick END
         WHERE t.tenant = s.tenant AND t.name = s.name;
        EXIT WHEN bytes > 1048576;
    END LOOP;
    PERFORM taskwell.insert_in_flow(now(), expects, tasks) WHERE tasks <> '{}';
END
$$;

-- Whether the schedule's last task, or a retry of it, has yet to finish.
CREATE OR REPLACE FUNCTION taskwell.is_tick_open(s taskwell.schedule)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    latest CONSTANT text := taskwell.latest_try(taskwell.tick_id(s.name, s.last_tick), s.tenant);
BEGIN
    RETURN EXISTS (SELECT FROM taskwell.task t WHERE t.id = latest AND t.tenant = s.tenant AND t.finished_at IS NULL);
END
$$;

-- A tick that was due before a rewind may have been made and sent, so it starts as hold_restored() would leave it.
CREATE OR REPLACE FUNCTION taskwell.task_of_tick(s taskwell.schedule, tick timestamptz, store taskwell.store)
RETURNS taskwell.new_task LANGUAGE plpgsql AS $$
DECLARE
    new taskwell.new_task := taskwell.read_draft(
        array_to_string(s.pieces, to_json(taskwell.tick_id(s.name, tick))::text), s.tenant);
BEGIN
    IF tick <= store.rewound_at AND taskwell.is_doubtful(new.kind, new.target)
       AND NOT taskwell.is_idempotent_job(new.kind, new.draft) THEN
        new.state := 'Unknown';
        new.reason := 'restored';
        new.rewinds := store.rewinds;
    END IF;
    RETURN new;
END
$$;

-- The schedule's spent times with this tick. A gap before the tick stays unspent, since it may be a wrong step of the
-- clock that is yet to be taken back. Only the latest few are kept so.
CREATE OR REPLACE FUNCTION taskwell.spend(s taskwell.schedule, tick timestamptz)
RETURNS tstzmultirange LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    added CONSTANT tstzrange := tstzrange(CASE WHEN tick < s.next_tick + interval '1 min' THEN s.planned_from ELSE tick END,
                                          tick, '[]');
    spent CONSTANT tstzmultirange := s.spent + multirange(added);
BEGIN
    IF s.spent && added THEN
        RETURN spent;
    END IF;
    RETURN spent + coalesce((SELECT multirange(tstzrange(lower(spent), lower(span))) FROM unnest(spent) span
                              ORDER BY span DESC OFFSET 15 LIMIT 1), '{}');
END
$$;

-- After a step back of the clock, schedules go on from the new time, and do not wait for the old one to come again.
CREATE OR REPLACE FUNCTION taskwell.plan_again(wall timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE taskwell.schedule s
       SET planned_from = wall,
           next_tick = CASE WHEN taskwell.has_zone(s.timing)
                            THEN taskwell.unspent_tick_after(s.timing, s.spent, wall) ELSE s.next_tick END
     WHERE s.ctid = ANY (ARRAY(SELECT t.ctid FROM taskwell.schedule t WHERE t.planned_from > wall + interval '1 min'
                                LIMIT 100 FOR UPDATE SKIP LOCKED));
END
$$;
