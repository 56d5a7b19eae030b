-- Makes the deliveries of events and replays, a stretch at a time. A delivery's id is taken once, so a stretch may be
-- done again. For each stretch whose task has not changed hands, both return how many deliveries it now has, and where
-- it ended unless it was the last.

CREATE OR REPLACE FUNCTION taskwell.takes_type(events text[], patterns text[], type text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN type LIKE 'taskwell.%' THEN type = ANY (events) ELSE type LIKE ANY (patterns) END
$$;

-- What all deliveries of one event have in common. Its `draft` is their last members, and its `key` the event's.
CREATE OR REPLACE FUNCTION taskwell.delivery_model(
    event_id text, tenant text, account text, type text, key text, priority smallint, request_id text, traceparent text,
    sequence text, deadline timestamptz)
RETURNS taskwell.new_task LANGUAGE plpgsql STABLE AS $$
DECLARE
    model taskwell.new_task;
BEGIN
    model.tenant := tenant;
    model.kind := 'webhook';
    model.state := 'Queued';
    model.parent := event_id;
    model.announces := event_id;
    model.account := account;
    model.key := key;
    model.priority := priority;
    model.delay_us := 0;
    model.request_id := request_id;
    model.traceparent := traceparent;
    model.sequence := sequence;
    model.deadline := deadline;
    model.draft := concat(',"type":', to_json(type), ',"account":' || to_json(account), ',"priority":' || nullif(priority, 0),
                          ',"sequence":' || to_json(sequence), ',"deadline":"' || taskwell.in_utc(deadline) || '"', '}');
    RETURN model;
END
$$;

-- A tab parts its sequence from the endpoint, as in task/draft.c, since no user's sequence can hold one.
CREATE OR REPLACE FUNCTION taskwell.delivery_to(delivery taskwell.new_task, name text, uid uuid, id_ending text)
RETURNS taskwell.new_task LANGUAGE plpgsql STABLE AS $$
BEGIN
    delivery.id := delivery.parent || '~to~' || name || id_ending;
    delivery.target := name;
    delivery.key := left(encode(sha256(convert_to(delivery.key || name, 'UTF8')), 'hex'), 32);
    delivery.sequence := delivery.sequence || E'\t' || name || E'\t' || uid;
    delivery.draft := concat('{"id":', to_json(delivery.id), ',"kind":"webhook","endpoint":"', name, '","endpoint_uid":"', uid,
                             '"', delivery.draft);
    RETURN delivery;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.is_for_endpoint(delivery_draft text, uid uuid)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT strpos(delivery_draft, '"endpoint_uid":"' || uid::text) > 0
$$;

-- A stretch looks at `most` endpoints of the event's account, by name.
CREATE OR REPLACE FUNCTION taskwell.fan_out(expects timestamptz, stretches taskwell.stretch[])
RETURNS TABLE (n integer, deliveries bigint, passed text, refusal text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    stretch taskwell.stretch;
    model taskwell.new_task;
    one record;
    looked integer;
    plain taskwell.new_task[];
    tied taskwell.new_task[];
    held taskwell.stretch[];
    ends text[];
BEGIN
    FOREACH stretch IN ARRAY stretches LOOP
        model := (SELECT taskwell.delivery_model(t.id, t.tenant, t.account, stretch.type, stretch.key, t.priority,
                                                 t.request_id, t.traceparent, t.sequence, t.deadline)
                    FROM taskwell.task t
                   WHERE t.id = stretch.id AND t.tenant = stretch.tenant AND t.fence = stretch.fence
                     AND t.finished_at IS NULL);
        CONTINUE WHEN model.tenant IS NULL;

        looked := 0;
        FOR one IN SELECT e.name, e.uid, e.state <> 'disabled' AND taskwell.takes_type(e.events, e.patterns, stretch.type) AS takes
                     FROM taskwell.endpoints_of(stretch.tenant, coalesce(model.account, ''), stretch.passed, stretch.most) e
                    WHERE stretch.endpoint IS NULL
                   UNION ALL
                   SELECT e.name, e.uid, e.state <> 'disabled' AND e.account = coalesce(model.account, '')
                     FROM taskwell.endpoint e
                    WHERE stretch.endpoint IS NOT NULL AND e.tenant = stretch.tenant AND e.name = stretch.endpoint LOOP
            looked := looked + 1;
            IF one.takes AND model.sequence IS NULL AND model.deadline IS NULL THEN
                plain := plain || taskwell.delivery_to(model, one.name, one.uid, '');
            ELSIF one.takes THEN
                tied := tied || taskwell.delivery_to(model, one.name, one.uid, '');
            END IF;
        END LOOP;
        held := held || stretch;
        ends := array_append(ends, NULL);
        IF looked = stretch.most THEN
            ends[cardinality(ends)] := one.name;
        END IF;
    END LOOP;

    IF plain IS NOT NULL THEN
        PERFORM taskwell.insert(now(), true, expects, plain);
    END IF;
    IF tied IS NOT NULL THEN
        PERFORM taskwell.insert_in_flow(now(), expects, tied);
    END IF;
    -- Counted, since an earlier try may have made one for an endpoint that has changed since.
    RETURN QUERY
    SELECT s.n, (SELECT count(*) FROM taskwell.task t
                  WHERE t.id > s.id || '~to~' || s.passed AND t.id <= s.id || '~to~' || coalesce(ends[s.ordinality], '~')
                    AND t.tenant = s.tenant AND t.id = s.id || '~to~' || t.target),
           ends[s.ordinality], NULL::text
      FROM unnest(held) WITH ORDINALITY s;
END
$$;

-- A stretch looks at `most` tasks of the endpoint's account, by time. The `refusal` is why it can make no deliveries.
CREATE OR REPLACE FUNCTION taskwell.replay(expects timestamptz, stretches taskwell.stretch[])
RETURNS TABLE (n integer, deliveries bigint, passed text, refusal text) LANGUAGE plpgsql AS $$
DECLARE
    stretch CONSTANT taskwell.stretch := stretches[1];
    id_ending CONSTANT text := '~' || taskwell.first_try(stretch.id); -- so its retry takes up the same work
    since CONSTANT timestamptz := coalesce(nullif(stretch.passed, '')::timestamptz + interval '1 us', stretch.since);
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
                AND t.created_at >= since AND t.created_at < stretch.until
              ORDER BY t.created_at FETCH FIRST (stretch.most) ROWS WITH TIES)
            UNION ALL
            (SELECT t.id, t.kind, t.created_at FROM taskwell.task t
              WHERE one.account = '' AND t.kind COLLATE "POSIX" = 'event' AND t.target COLLATE "POSIX" = ''
                AND t.tenant COLLATE "POSIX" = one.tenant AND t.created_at >= since AND t.created_at < stretch.until
              ORDER BY t.created_at FETCH FIRST (stretch.most) ROWS WITH TIES)) t;

    -- The lock keeps retention away. An event's progress says what its fan-out went by.
    FOR event IN SELECT t.id, t.account, t.priority, t.traceparent, t.created_at, p.type, p.key, p.endpoint, d.*
                   FROM unnest(looked.ids) k (id),
                        LATERAL (SELECT * FROM taskwell.task t WHERE t.id = k.id AND t.tenant = one.tenant
                                    AND t.state = 'Succeeded' AND coalesce(t.account, '') = one.account FOR KEY SHARE) t,
                        json_to_record(t.progress::json) p (type text, key text, endpoint text),
                        concat(t.id, '~to~', one.name) first,
                        LATERAL (SELECT bool_or(d.id = first || id_ending) AS made,
                                        bool_or(d.state NOT IN ('Failed', 'Cancelled')
                                                AND taskwell.is_for_endpoint(d.draft, one.uid)) AS served
                                   FROM (SELECT d.id, d.state, d.draft FROM taskwell.task d WHERE d.id = first AND d.tenant = one.tenant
                                         UNION ALL
                                         SELECT d.id, d.state, d.draft FROM taskwell.task d
                                          WHERE d.id > first || '~' AND d.id < first || chr(127) AND d.tenant = one.tenant) d) d
                  ORDER BY t.created_at LOOP
        IF event.made THEN
            deliveries := deliveries + 1;
        ELSIF (stretch.everything OR event.served IS NOT TRUE)
              AND coalesce(event.endpoint = one.name, taskwell.takes_type(one.events, one.patterns, event.type)) THEN
            deliveries := deliveries + 1;
            new := new || taskwell.delivery_to(
                taskwell.delivery_model(event.id, one.tenant, event.account, event.type, event.key, event.priority,
                                        replay.request_id, event.traceparent, NULL, NULL), one.name, one.uid, id_ending);
            new[cardinality(new)].delay_us := cardinality(new) - looked.tasks; -- the oldest leaves the queue first
        END IF;
    END LOOP;
    IF new IS NOT NULL THEN
        PERFORM taskwell.insert(now(), true, expects, new);
    END IF;
    passed := CASE WHEN looked.tasks >= stretch.most THEN taskwell.in_utc(looked.ends_at) END;
    RETURN NEXT;
END
$$;

-- How many deliveries a task's fan-out has made, as far as its record says. 0 if it is no event.
CREATE OR REPLACE FUNCTION taskwell.deliveries_made(kind text, result text, progress text)
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN kind = 'event' THEN coalesce(result, progress::json ->> 'deliveries', '0')::integer ELSE 0 END
$$;
