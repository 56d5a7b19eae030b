-- Returns each endpoint whose revision is not the one that the caller has seen: all NULL but `n` if it is deleted.
CREATE OR REPLACE FUNCTION taskwell.changed_endpoints(seen taskwell.endpoint_seen[])
RETURNS TABLE (n integer, endpoint taskwell.endpoint_shown) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT s.n, (SELECT e FROM taskwell.endpoint_shown e WHERE e.tenant = s.tenant AND e.name = s.name)
      FROM unnest(seen) s
     WHERE s.revision <> coalesce(
           (SELECT e.revision FROM taskwell.endpoint e WHERE e.tenant = s.tenant AND e.name = s.name), 0);
END
$$;

-- Takes in how calls went: whether any `succeeded`, and after that the time of the first failure and the reason of the
-- latest. A failure under an earlier revision does not count. Returns each endpoint that had a failure and is now
-- disabled or deleted, with a `cause` if this call disabled it.
CREATE OR REPLACE FUNCTION taskwell.note_calls(expects timestamptz, reports taskwell.endpoint_calls[])
RETURNS TABLE (tenant text, name text, cause text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    steady CONSTANT timestamptz := taskwell.steady(expects);
    report taskwell.endpoint_calls;
    one taskwell.endpoint;
BEGIN
    FOR report IN SELECT * FROM unnest(reports) r
                   WHERE r.failure IS NOT NULL
                      OR (SELECT e.failing_since FROM taskwell.endpoint e WHERE e.tenant = r.tenant AND e.name = r.name)
                         IS NOT NULL
                   ORDER BY r.tenant COLLATE "C", r.name COLLATE "C" LOOP -- against deadlocks
        IF report.succeeded THEN
            UPDATE taskwell.endpoint e SET failing_since = NULL
             WHERE e.tenant = report.tenant AND e.name = report.name AND e.state <> 'disabled';
        END IF;
        CONTINUE WHEN report.failure IS NULL;

        UPDATE taskwell.endpoint e
           SET failing_since = least(e.failing_since, report.failing_since), last_failure = report.failure,
               last_failure_at = now()
         WHERE e.tenant = report.tenant AND e.name = report.name AND e.revision = report.revision RETURNING * INTO one;
        cause := CASE WHEN FOUND AND report.gone THEN 'gone'
                      WHEN steady >= one.failing_since + one.disable_after_us * interval '1 us' THEN 'failing' END;
        IF cause IS NOT NULL THEN
            PERFORM taskwell.disable_endpoint(one, cause, expects);
        END IF;
        CONTINUE WHEN EXISTS (SELECT FROM taskwell.endpoint e WHERE e.tenant = report.tenant AND e.name = report.name
                                 AND e.uid::text = report.uid AND e.state <> 'disabled');
        INSERT INTO taskwell.endpoint_to_close VALUES (report.tenant, report.name) ON CONFLICT DO NOTHING;
        RETURN QUERY SELECT report.tenant, report.name, cause;
    END LOOP;
END
$$;

-- For a row that the caller has locked. Its revision changes, so no other report can disable it again.
CREATE OR REPLACE FUNCTION taskwell.disable_endpoint(one taskwell.endpoint, cause text, expects timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    news CONSTANT text := 'taskwell.endpoint.disabled';
    event taskwell.new_task;
BEGIN
    UPDATE taskwell.endpoint e
       SET state = 'disabled', disabled_reason = cause, disabled_at = now(), updated_at = now(),
           revision = taskwell.new_revision(), epoch = taskwell.new_epoch()
     WHERE e.tenant = one.tenant AND e.name = one.name;

    event.id := concat_ws('~', news, one.name, to_hex(one.revision));
    event.tenant := one.tenant;
    event.kind := 'event';
    event.target := '';
    event.state := 'Queued';
    event.priority := 0;
    event.delay_us := 0;
    event.draft := json_strip_nulls(json_build_object('id', event.id, 'kind', 'event', 'type', news, 'payload',
        json_build_object('type', news, 'endpoint', one.name, 'account', nullif(one.account, ''), 'reason', cause,
                          'failing_since', taskwell.in_utc(one.failing_since + (now() - taskwell.steady(expects))),
                          'disabled_at', taskwell.in_utc(now()))));
    PERFORM taskwell.insert(now(), true, expects, ARRAY[event]);
END
$$;

CREATE OR REPLACE FUNCTION taskwell.in_utc(moment timestamptz)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
$$;
