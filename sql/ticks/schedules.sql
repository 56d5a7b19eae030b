-- The requests about schedules. Each gives a `status` for the API, beside the schedule if it has one to show.

-- `since_us` asks what the calendar has after that time. Else it shows the ticks that are to come.
CREATE OR REPLACE FUNCTION taskwell.show_schedule(s taskwell.schedule, since_us bigint)
RETURNS taskwell.shown_schedule LANGUAGE plpgsql STABLE AS $$
DECLARE
    last_id CONSTANT text := taskwell.tick_id(s.name, s.last_tick);
    tick timestamptz := coalesce(timestamptz 'epoch' + (since_us || ' us')::interval, now());
    ticks bigint[] := '{}';
BEGIN
    FOR n IN 1 .. CASE WHEN taskwell.has_zone(s.timing) THEN 5 ELSE 0 END LOOP
        tick := taskwell.unspent_tick_after(s.timing, CASE WHEN since_us IS NULL THEN s.spent END, tick);
        EXIT WHEN tick >= '10000-01-01Z';
        ticks := ticks || (extract(epoch FROM tick) * 1000000)::bigint;
    END LOOP;
    RETURN (s.name, s.cron, (s.timing).time_zone, (s.timing).every_us, s.task, s.next_tick IS NULL,
            s.skips_overlap, array_to_string(ticks, ' '), s.last_tick, last_id,
            (SELECT t.state FROM taskwell.standing t WHERE t.id = last_id AND t.tenant = s.tenant),
            s.last_skipped, s.created_at, s.updated_at)::taskwell.shown_schedule;
END
$$;

-- Gives a schedule, whose row the caller has locked, a timing and starts or pauses it. A tick that is due but not yet
-- made is kept if the new timing has it, and those of a pause are not made up for.
CREATE OR REPLACE FUNCTION taskwell.retime(s taskwell.schedule, new_timing taskwell.timing, paused boolean)
RETURNS taskwell.schedule LANGUAGE plpgsql AS $$
BEGIN
    IF paused THEN
        s.planned_from := NULL;
        s.next_tick := NULL;
    ELSIF s.next_tick IS NULL OR s.timing IS DISTINCT FROM new_timing THEN
        s.planned_from := least(clock_timestamp(), s.next_tick - interval '1 us');
        s.next_tick := taskwell.unspent_tick_after(new_timing, s.spent, s.planned_from);
        PERFORM pg_notify('taskwell', '') WHERE taskwell.someone_sleeps();
    END IF;
    UPDATE taskwell.schedule t
       SET timing = new_timing, planned_from = s.planned_from, next_tick = s.next_tick, updated_at = now(),
           cron = s.cron, task = s.task, pieces = s.pieces, skips_overlap = s.skips_overlap
     WHERE t.tenant = s.tenant AND t.name = s.name RETURNING * INTO s;
    RETURN s;
END
$$;

-- Stores all or nothing: 201, 200, 400 for a zone that is not known, or 409 if the tenant has `most` already.
CREATE OR REPLACE FUNCTION taskwell.put_schedule(
    of_tenant text, of_name text, line text, draft text, paused boolean, skips boolean, most integer,
    timings taskwell.timing[], parts text[], OUT status integer, OUT shown taskwell.shown_schedule)
LANGUAGE plpgsql AS $$
DECLARE
    s taskwell.schedule;
BEGIN
    IF NOT taskwell.has_zone(timings[1]) THEN
        status := 400;
        RETURN;
    END IF;
    -- One put or delete at a time for a tenant, so that the count is true.
    INSERT INTO taskwell.schedule_count AS c VALUES (of_tenant, 0)
        ON CONFLICT (tenant) DO UPDATE SET schedules = c.schedules WHERE false;
    SELECT * INTO s FROM taskwell.schedule t WHERE t.tenant = of_tenant AND t.name = of_name FOR UPDATE;
    status := CASE WHEN FOUND THEN 200 ELSE 201 END;
    IF status = 201 THEN
        UPDATE taskwell.schedule_count c SET schedules = c.schedules + 1 WHERE c.tenant = of_tenant AND c.schedules < most;
        IF NOT FOUND THEN
            status := 409;
            RETURN;
        END IF;
        INSERT INTO taskwell.schedule (tenant, name, timing, task, pieces, skips_overlap, created_at, updated_at)
        VALUES (of_tenant, of_name, timings[1], '', '{}', skips, now(), now()) RETURNING * INTO s;
    END IF;
    s.cron := line;
    s.task := draft;
    s.pieces := parts;
    s.skips_overlap := skips;
    shown := taskwell.show_schedule(taskwell.retime(s, timings[1], paused), NULL);
END
$$;

-- Returns nothing if there is no such schedule, like the next two.
CREATE OR REPLACE FUNCTION taskwell.pause_schedule(of_tenant text, of_name text, paused boolean)
RETURNS TABLE (status integer, shown taskwell.shown_schedule) LANGUAGE plpgsql AS $$
DECLARE
    s taskwell.schedule;
BEGIN
    FOR s IN SELECT * FROM taskwell.schedule t WHERE t.tenant = of_tenant AND t.name = of_name FOR UPDATE LOOP
        status := CASE WHEN paused OR taskwell.has_zone(s.timing) THEN 200 ELSE 400 END;
        shown := taskwell.show_schedule(CASE WHEN status = 200 THEN taskwell.retime(s, s.timing, paused) ELSE s END, NULL);
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.delete_schedule(of_tenant text, of_name text)
RETURNS TABLE (status integer, shown taskwell.shown_schedule) LANGUAGE plpgsql AS $$
DECLARE
    s taskwell.schedule;
BEGIN
    PERFORM FROM taskwell.schedule_count c WHERE c.tenant = of_tenant FOR UPDATE;
    DELETE FROM taskwell.schedule t WHERE t.tenant = of_tenant AND t.name = of_name RETURNING * INTO s;
    IF FOUND THEN
        UPDATE taskwell.schedule_count c SET schedules = c.schedules - 1 WHERE c.tenant = of_tenant;
        RETURN QUERY SELECT 200, taskwell.show_schedule(s, NULL);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.read_schedule(of_tenant text, of_name text, since_us bigint)
RETURNS TABLE (status integer, shown taskwell.shown_schedule) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT 200, taskwell.show_schedule(s, since_us) FROM taskwell.schedule s
                  WHERE s.tenant = of_tenant AND s.name = of_name;
END
$$;

-- A page by name, which also ends after 2 MiB of drafts. If more follow, a row with no schedule comes last.
CREATE OR REPLACE FUNCTION taskwell.list_schedules(of_tenant text, after_name text, since_us bigint, most integer)
RETURNS TABLE (status integer, shown taskwell.shown_schedule) LANGUAGE plpgsql STABLE AS $$
DECLARE
    s taskwell.schedule;
    bytes bigint := 0;
BEGIN
    status := 200;
    FOR s IN SELECT * FROM taskwell.schedule t WHERE t.tenant = of_tenant AND t.name > coalesce(after_name, '')
              ORDER BY t.name LIMIT most + 1 LOOP
        IF most = 0 OR bytes > 2097152 THEN
            shown := NULL;
            RETURN NEXT;
            RETURN;
        END IF;
        shown := taskwell.show_schedule(s, since_us);
        RETURN NEXT;
        most := most - 1;
        bytes := bytes + octet_length(s.task);
    END LOOP;
END
$$;
