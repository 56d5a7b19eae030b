-- Makes deliveries of stored events anew, for one endpoint.

-- No task of the tenant that finished at or after the moment was created before the time that this returns.
CREATE OR REPLACE FUNCTION taskwell.earliest_creation(of_tenant text, moment timestamptz)
RETURNS timestamptz LANGUAGE sql STABLE STRICT AS $$
    SELECT least(moment - taskwell.lateness(), min(l.created_in)) FROM taskwell.late_finish l
     WHERE l.finished_in > moment - interval '1 minute' AND l.tenant = of_tenant
$$;

-- Like fan_out(), for one stretch, which looks at `most` tasks of the endpoint's account by time. The `refusal` is why
-- it can make no deliveries.
--
-- An event from before `since` counts too if the endpoint missed it only after that: its fan-out or its last delivery
-- ended then. So the first stretch goes back to where such a delivery was created, and from there to its event.
CREATE OR REPLACE FUNCTION taskwell.replay(expects timestamptz, stretches taskwell.stretch[])
RETURNS TABLE (n integer, deliveries bigint, passed text, refusal text, head timestamptz, due text) LANGUAGE plpgsql AS $$
DECLARE
    stretch CONSTANT taskwell.stretch := stretches[1];
    id_ending CONSTANT text := '~' || taskwell.first_try(stretch.id); -- so its retry takes up the same work
    since CONSTANT timestamptz := coalesce(stretch.since, '-infinity');
    begins_at CONSTANT timestamptz := coalesce(
        nullif(stretch.passed, '')::timestamptz + interval '1 us',
        taskwell.earliest_creation(stretch.tenant, taskwell.earliest_creation(stretch.tenant, stretch.since)), since);
    replay taskwell.task;
    one taskwell.endpoint;
    looked record;
    event record;
    new taskwell.new_task[];
BEGIN
    SELECT * INTO replay FROM taskwell.task t
     WHERE t.id = stretch.id AND t.tenant = stretch.tenant AND t.fence = stretch.fence AND t.finished_at IS NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    n := stretch.n;
    deliveries := 0;
    SELECT * INTO one FROM taskwell.endpoint e WHERE e.tenant = stretch.tenant AND e.name = stretch.endpoint;
    refusal := CASE WHEN NOT FOUND THEN 'endpoint_deleted' WHEN one.state = 'disabled' THEN 'disabled' END;
    IF refusal IS NOT NULL THEN
        RETURN NEXT;
        RETURN;
    END IF;

    SELECT count(*) AS tasks, max(t.created_at) AS ends_at, array_agg(t.id) FILTER (WHERE t.kind = 'event') AS ids
      INTO looked
      FROM ((SELECT t.id, t.kind, t.created_at FROM taskwell.task t
              WHERE one.account <> '' AND t.tenant COLLATE "POSIX" = one.tenant AND t.account COLLATE "POSIX" = one.account
                AND t.created_at >= begins_at AND t.created_at < stretch.until
              ORDER BY t.created_at FETCH FIRST (stretch.most) ROWS WITH TIES)
            UNION ALL
            (SELECT t.id, t.kind, t.created_at FROM taskwell.task t
              WHERE one.account = '' AND t.kind COLLATE "POSIX" = 'event' AND t.target COLLATE "POSIX" = ''
                AND t.tenant COLLATE "POSIX" = one.tenant AND t.created_at >= begins_at AND t.created_at < stretch.until
              ORDER BY t.created_at FETCH FIRST (stretch.most) ROWS WITH TIES)) t;

    -- The lock keeps retention away. An event's progress says what its fan-out went by.
    FOR event IN SELECT t.id, t.account, t.priority, t.traceparent, t.created_at, t.finished_at, p.type, p.key, p.endpoint, d.*
                   FROM unnest(looked.ids) k (id),
                        LATERAL (SELECT * FROM taskwell.task t WHERE t.id = k.id AND t.tenant = one.tenant
                                    AND t.state = 'Succeeded' AND coalesce(t.account, '') = one.account FOR KEY SHARE) t,
                        json_to_record(t.progress::json) p (type text, key text, endpoint text),
                        concat(t.id, '~to~', one.name) first,
                        LATERAL (SELECT bool_or(d.id = first || id_ending) AS made,
                                        bool_or(d.state NOT IN ('Failed', 'Cancelled')
                                                AND taskwell.is_for_endpoint(d.draft, one.uid)) AS served,
                                        max(d.finished_at) AS ended_at
                                   FROM (SELECT * FROM taskwell.task d WHERE d.id = first AND d.tenant = one.tenant
                                         UNION ALL
                                         SELECT * FROM taskwell.task d
                                          WHERE d.id > first || '~' AND d.id < first || chr(127) AND d.tenant = one.tenant) d) d
                  ORDER BY t.created_at LOOP
        IF event.made THEN
            deliveries := deliveries + 1;
        ELSIF (CASE WHEN event.served THEN stretch.everything AND event.created_at >= since
                    ELSE greatest(event.created_at, event.finished_at, event.ended_at) >= since END)
              AND coalesce(event.endpoint = one.name, taskwell.takes_type(one.events, one.patterns, event.type)) THEN
            deliveries := deliveries + 1;
            new := new || taskwell.delivery(
                event.id || '~to~' || one.name || id_ending, one.name, one.uid, event.id, one.tenant, event.account, event.type,
                event.key, event.priority, replay.request_id, event.traceparent, NULL, NULL,
                deliveries - looked.tasks); -- the oldest leaves the queue first
        END IF;
    END LOOP;
    IF new IS NOT NULL THEN
        PERFORM taskwell.insert(now(), true, expects, new);
    END IF;
    passed := CASE WHEN looked.tasks >= stretch.most THEN taskwell.in_utc(looked.ends_at) END;
    RETURN NEXT;
END
$$;

-- Retention keeps a replay for as long as this holds. Else a new one with its id would take these deliveries for its own.
CREATE OR REPLACE FUNCTION taskwell.has_replayed_deliveries(replay taskwell.task)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    id_ending CONSTANT text := '~' || taskwell.first_try(replay.id);
    endpoint CONSTANT text := replay.progress::json ->> 'endpoint';
BEGIN
    RETURN EXISTS (
        SELECT FROM taskwell.task d
         WHERE d.kind COLLATE "POSIX" = 'webhook' AND d.target COLLATE "POSIX" = endpoint
           AND d.tenant COLLATE "POSIX" = replay.tenant AND d.created_at BETWEEN replay.started_at AND replay.finished_at
           AND d.id = d.parent || '~to~' || d.target || id_ending);
END
$$;
