-- A draft's `priority`, `delay` and `run_at`, read just as base/times.c and task/draft.c read them. Each gives
-- NULL for a bad value, so that the task is due now and a worker soon says what is wrong with it.

CREATE OR REPLACE FUNCTION taskwell.read_priority(value json)
RETURNS smallint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN value::text ~ '^-?(100|[0-9]{1,2})([.]0+)?$' THEN value::text::numeric::smallint END
$$;

CREATE OR REPLACE FUNCTION taskwell.read_duration(value text)
RETURNS bigint LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    parts CONSTANT text[] := regexp_match(value, '^([0-9]+[.]?[0-9]*(?:[eE][-+]?[0-9]+)?)(ms|s|m|h|d|)$');
    microseconds numeric;
BEGIN
    microseconds := parts[1]::numeric * CASE parts[2] WHEN 'ms' THEN 1e3 WHEN 'm' THEN 6e7 WHEN 'h' THEN 36e8
                                                      WHEN 'd' THEN 864e8 ELSE 1e6 END;
    RETURN CASE WHEN length(value) < 64 AND microseconds <= 36525 * 864e8 THEN round(microseconds) END;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.read_moment(value text)
RETURNS timestamptz LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    p CONSTANT text[] := regexp_match(value,
        '^([0-9]{4})-([0-9]{2})-([0-9]{2})[Tt ]([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9]|60)(?:[.]([0-9]+))?'
        '(?:[Zz]|([-+])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?)$');
    moment timestamptz;
BEGIN
    moment := (make_date(p[1]::integer, p[2]::integer, p[3]::integer)
               + make_interval(hours => p[4]::integer, mins => p[5]::integer, secs => p[6]::integer)
               + rpad(coalesce(p[7], ''), 6, '0')::integer * interval '1 us'
               - coalesce(make_interval(hours => (p[8] || p[9])::integer,
                                        mins => (p[8] || coalesce(p[10], '0'))::integer), '0'))
              AT TIME ZONE 'UTC';
    RETURN CASE WHEN moment < '10000-01-01Z' THEN moment END;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;
