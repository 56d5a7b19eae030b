-- Makes the deliveries of events, a stretch at a time. A delivery's id is taken once, so a stretch may be done again.

CREATE OR REPLACE FUNCTION taskwell.takes_type(events text[], patterns text[], type text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN type LIKE 'taskwell.%' THEN type = ANY (events) ELSE type LIKE ANY (patterns) END
$$;

-- The delivery of an event to an endpoint. It is one expression, so that PostgreSQL inlines it.
-- A tab parts its sequence from the endpoint, as in task/draft.c, since no user's sequence can hold one.
CREATE OR REPLACE FUNCTION taskwell.delivery(
    id text, name text, uid uuid, event_id text, tenant text, account text, type text, key text, priority smallint,
    request_id text, traceparent text, sequence text, deadline timestamptz, delay_us bigint)
RETURNS taskwell.new_task LANGUAGE sql STABLE AS $$
    SELECT (id, tenant, 'webhook', name, 'Queued',
            concat('{"id":', to_json(id), ',"kind":"webhook","endpoint":"', name, '","endpoint_uid":"', uid,
                   '","type":', to_json(type), ',"account":' || to_json(account), ',"priority":' || nullif(priority, 0),
                   ',"sequence":' || to_json(sequence), ',"deadline":"' || taskwell.in_utc(deadline) || '"', '}'),
            request_id, priority, NULL, delay_us, NULL, NULL, NULL, NULL, event_id /* parent */, event_id /* announces */,
            left(encode(sha256(convert_to(key || name, 'UTF8')), 'hex'), 32), NULL, NULL, NULL, traceparent, NULL,
            sequence || E'\t' || name || E'\t' || uid, NULL, NULL, deadline, NULL, account)::taskwell.new_task
$$;

CREATE OR REPLACE FUNCTION taskwell.is_for_endpoint(delivery_draft text, uid uuid)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT strpos(delivery_draft, '"endpoint_uid":"' || uid::text) > 0
$$;

-- A stretch looks at `most` endpoints of the event's account, by name. For each whose task has not changed hands, this
-- returns how many deliveries it now has, and where it ended unless it was the last. Unless they are in a flow, it
-- names the endpoints whose deliveries are `due` from the place `head`, so that its worker need not wait for a poll.
CREATE OR REPLACE FUNCTION taskwell.fan_out(expects timestamptz, stretches taskwell.stretch[])
RETURNS TABLE (n integer, deliveries bigint, passed text, refusal text, head timestamptz, due text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    plain taskwell.new_task[];
    tied taskwell.new_task[];
    held integer[];
    ends text[];
    counts integer[];
    names text[];
    place timestamptz;
BEGIN
    WITH event AS MATERIALIZED (
        SELECT s.n, s.id, s.tenant, s.type, s.key, s.fence, t.*, e.*
          FROM unnest(stretches) s,
               LATERAL (SELECT t.account, t.priority, t.request_id, t.traceparent, t.sequence, t.deadline,
                               t.sequence IS NOT NULL OR t.deadline IS NOT NULL AS is_tied FROM taskwell.task t
                         WHERE t.id = s.id AND t.tenant = s.tenant AND t.fence = s.fence AND t.finished_at IS NULL OFFSET 0) t,
               LATERAL (SELECT array_agg(e.name) FILTER (WHERE e.takes) AS names, array_agg(e.uid) FILTER (WHERE e.takes) AS uids,
                               CASE WHEN count(*) = s.most THEN max(e.name) END AS ends_at
                          FROM (SELECT e.name, e.uid,
                                       e.state <> 'disabled' AND taskwell.takes_type(e.events, e.patterns, s.type) AS takes
                                  FROM taskwell.endpoints_of(s.tenant, coalesce(t.account, ''), s.passed, s.most) e
                                 WHERE s.endpoint IS NULL
                                UNION ALL
                                SELECT e.name, e.uid, e.state <> 'disabled' AND e.account = coalesce(t.account, '')
                                  FROM taskwell.endpoint e
                                 WHERE s.endpoint IS NOT NULL AND e.tenant = s.tenant AND e.name = s.endpoint
                                OFFSET 0) e) e)
    SELECT * INTO held, ends, counts, names, plain, tied
      FROM (SELECT array_agg(t.n), array_agg(t.ends_at), array_agg(CASE WHEN t.fence = 0 THEN coalesce(cardinality(t.names), 0) END),
                   array_agg(CASE WHEN NOT t.is_tied THEN array_to_string(t.names, ' ') END) FROM event t) events,
           (SELECT array_agg(d.delivery) FILTER (WHERE NOT d.is_tied), array_agg(d.delivery) FILTER (WHERE d.is_tied)
              FROM (SELECT t.is_tied,
                           taskwell.delivery(t.id || '~to~' || e.name, e.name, e.uid, t.id, t.tenant, t.account, t.type, t.key,
                                             t.priority, t.request_id, t.traceparent, t.sequence, t.deadline, 0) AS delivery
                      FROM event t, unnest(t.names, t.uids) e (name, uid) OFFSET 0) d) deliveries;

    IF plain IS NOT NULL THEN
        SELECT min(i.head) INTO place FROM taskwell.insert(now(), true, expects, plain) i;
    END IF;
    IF tied IS NOT NULL THEN
        PERFORM taskwell.insert_in_flow(now(), expects, tied);
    END IF;
    -- Counted but on the first try, since an earlier one may have made a delivery for an endpoint that has changed since.
    RETURN QUERY
    SELECT h.n, coalesce(h.made, (
               SELECT count(*) FROM (SELECT (stretches[h.n + 1]).* OFFSET 0) s, LATERAL ( -- they count from 0
                   SELECT FROM taskwell.task t
                    WHERE t.id > s.id || '~to~' || s.passed AND t.id <= s.id || '~to~' || coalesce(h.ends_at, '~')
                      AND t.tenant = s.tenant AND t.id = s.id || '~to~' || t.target OFFSET 0) t)),
           h.ends_at, NULL::text, place, CASE WHEN place IS NOT NULL THEN h.names END
      FROM unnest(held, ends, counts, names) h (n, ends_at, made, names);
END
$$;

-- How many deliveries a task's fan-out has made, as far as its record says. 0 if it is no event.
CREATE OR REPLACE FUNCTION taskwell.deliveries_made(kind text, result text, progress text)
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN kind = 'event' THEN coalesce(result, progress::json ->> 'deliveries', '0')::integer ELSE 0 END
$$;
