-- When a schedule's ticks are. These take it that a zone changes its clocks at most once in 24 hours, and by no more.

-- The colon makes PostgreSQL take the name for a zone's, where it would else read CET as an abbreviation without
-- summer time, and UTC+2 as two hours behind.
CREATE OR REPLACE FUNCTION taskwell.utc_offset(zone text, moment timestamptz)
RETURNS interval LANGUAGE sql IMMUTABLE AS $$
    SELECT timezone(':' || zone, moment) - timezone('UTC', moment)
$$;

-- Whether this server knows its time zone, if it needs one.
CREATE OR REPLACE FUNCTION taskwell.has_zone(t taskwell.timing)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN t.every_us IS NOT NULL OR taskwell.utc_offset(t.time_zone, now()) IS NOT NULL;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END
$$;

-- The second at which the zone's clocks changed, between two whole seconds with different offsets.
CREATE OR REPLACE FUNCTION taskwell.clock_change(zone text, early timestamptz, late timestamptz)
RETURNS timestamptz LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    before CONSTANT interval := taskwell.utc_offset(zone, early);
    middle timestamptz;
BEGIN
    WHILE late - early > interval '1 s' LOOP
        middle := early + floor(date_part('epoch', late - early) / 2) * interval '1 s';
        IF taskwell.utc_offset(zone, middle) = before THEN
            early := middle;
        ELSE
            late := middle;
        END IF;
    END LOOP;
    RETURN late;
END
$$;

-- The lowest value in the set that is at least `lowest`, or NULL.
CREATE OR REPLACE FUNCTION taskwell.first_in(bits bigint, lowest integer)
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT lowest + nullif(bit_count((((bits >> lowest) & -(bits >> lowest)) - 1)::bit(64)), 64)::integer
$$;

-- The first reading of a wall clock after this one that the cron line allows.
CREATE OR REPLACE FUNCTION taskwell.cron_after(t taskwell.timing, reading timestamp)
RETURNS timestamp LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    day date := reading;
    hour integer := date_part('hour', reading);
    minute integer := date_part('minute', reading) + 1;
    fits integer;
BEGIN
    LOOP
        fits := ((t.days >> date_part('day', day)::integer) & 1 = 1
                 OR (t.days & 1 = 1 AND date_part('day', day + 1) = 1))::integer
                + ((t.weekdays >> date_part('dow', day)::integer) & 1);
        IF (t.months >> date_part('month', day)::integer) & 1 = 0 THEN
            day := date_trunc('month', day::timestamp) + interval '1 month';
        ELSE
            IF fits + t.either_day::integer >= 2 THEN
                IF (t.hours >> hour) & 1 = 0 OR t.minutes >> minute = 0 THEN
                    hour := taskwell.first_in(t.hours, hour + 1);
                    minute := 0;
                END IF;
                IF hour IS NOT NULL THEN
                    RETURN day + make_time(hour, taskwell.first_in(t.minutes, minute), 0);
                END IF;
            END IF;
            day := day + 1;
        END IF;
        hour := 0;
        minute := 0;
    END LOOP;
END
$$;

-- The first tick after a moment. A line that allows every hour follows real time through a change of the clocks.
-- With fixed hours, readings that come again are passed over, and one that is left out ticks when the gap ends.
CREATE OR REPLACE FUNCTION taskwell.tick_after(t taskwell.timing, since timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    start timestamptz; -- the first second that can be the tick
    ahead interval;
    was_ahead interval;
    changed timestamptz;
    passed timestamp; -- the latest reading that is dealt with
    tick timestamptz;
    horizon timestamptz;
BEGIN
    IF t.every_us IS NOT NULL THEN
        RETURN date_bin(t.every_us * interval '1 us', since, 'epoch') + t.every_us * interval '1 us';
    END IF;
    start := date_trunc('second', since, 'UTC') + interval '1 s';
    LOOP
        ahead := taskwell.utc_offset(t.time_zone, start);
        was_ahead := taskwell.utc_offset(t.time_zone, start - interval '24 h');
        passed := timezone('UTC', start) + ahead - interval '1 s';
        IF was_ahead <> ahead AND t.hours <> x'ffffff'::bigint THEN
            changed := taskwell.clock_change(t.time_zone, start - interval '24 h', start);
            passed := greatest(timezone('UTC', changed) + was_ahead - interval '1 s',
                               CASE WHEN changed < start THEN passed END);
        END IF;
        tick := greatest(timezone('UTC', taskwell.cron_after(t, passed) - ahead), start);

        horizon := least(tick, start + interval '24 h');
        IF taskwell.utc_offset(t.time_zone, horizon) <> ahead THEN
            start := taskwell.clock_change(t.time_zone, start, horizon);
        ELSIF horizon < tick THEN
            start := greatest(horizon, tick - interval '24 h');
        ELSE
            RETURN tick;
        END IF;
    END LOOP;
END
$$;

-- The latest tick up to `until`, given an earlier one. It halves the time between them, so a long gap is cheap.
CREATE OR REPLACE FUNCTION taskwell.latest_tick(t taskwell.timing, tick timestamptz, until timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    middle timestamptz;
    later timestamptz;
BEGIN
    WHILE until - tick >= interval '1 s' LOOP
        middle := tick + date_part('epoch', until - tick) / 2 * interval '1 s';
        later := taskwell.tick_after(t, middle);
        IF later <= until THEN
            tick := later;
        ELSE
            until := middle;
        END IF;
    END LOOP;
    RETURN tick;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.unspent_tick_after(t taskwell.timing, spent tstzmultirange, since timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    tick timestamptz := taskwell.tick_after(t, since);
BEGIN
    WHILE spent @> tick LOOP
        tick := taskwell.tick_after(t, (SELECT upper(span) FROM unnest(spent) span WHERE span @> tick));
    END LOOP;
    RETURN tick;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.tick_id(name text, tick timestamptz)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT name || '~' || to_char(timezone('UTC', tick), 'YYYYMMDD"T"HH24MISS"Z"')
$$;
