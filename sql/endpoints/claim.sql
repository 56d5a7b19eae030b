-- claim() for events and their deliveries. Their levels are many and short, so one statement serves them all. And they
-- have many slots, so it takes large tasks only while their `weight` leaves some `room`. It returns the others as `deferred`.
--
-- It takes nothing for an endpoint whose revision is not the one that the worker knows. So no cache can make a send
-- use an old URL or secret, or pass a pause. A row without a task says that its level is `outdated`.
--
-- `has_more` says that the level has tasks beyond those. Of neighbouring deliveries of one event only the first has
-- its `payload_source`: the event's draft, or its progress if it `is_filled`.
CREATE OR REPLACE FUNCTION taskwell.claim_by_weight(
    lease_id bigint, commit_number bigint, small integer, room bigint, demands taskwell.weighed_demand[], part integer)
RETURNS TABLE (n integer, outdated boolean, has_more boolean, deferred boolean, head timestamptz, weight integer,
               notify_allowed boolean, payload_source text, is_filled boolean, id text, tenant text, kind text, target text,
               state text, request_id text, draft text, parent text, relation text, announces text, key text,
               traceparent text, progress text, cancel_requested boolean, doubtful boolean, fence integer, runs integer,
               rewinds integer, created_at timestamptz, placed_at timestamptz, started_at timestamptz,
               deadline timestamptz, inputs text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH found AS MATERIALIZED ( -- one more than is wanted, which saves a last claim that would find nothing
        SELECT d.n, d.tenant, d.opening, q.places[:d.wanted], q.ids[:d.wanted], q.times[:d.wanted],
               d.newest OR cardinality(q.places) > d.wanted AS has_more,
               d.kind = 'webhook' AND d.revision <> coalesce(
                   (SELECT e.revision FROM taskwell.endpoint e WHERE e.tenant = d.tenant AND e.name = d.target), 0) AS outdated
          FROM unnest(demands) d, LATERAL (
               SELECT array_agg(q.ctid) AS places, array_agg(q.id) AS ids, array_agg(q.due_at) AS times FROM (
                   SELECT q.ctid, q.id, q.due_at FROM taskwell.ready q
                    WHERE (q.tenant, q.kind, q.target, q.stage, q.priority) = (d.tenant, d.kind, d.target, d.stage, d.priority)
                      AND q.due_at >= CASE WHEN NOT d.newest THEN d.since ELSE (
                          SELECT max(l.due_at) FROM taskwell.ready l
                           WHERE (l.tenant, l.kind, l.target, l.stage, l.priority)
                               = (d.tenant, d.kind, d.target, d.stage, d.priority) AND l.due_at >= d.since) END
                    ORDER BY q.due_at LIMIT d.wanted + 1 FOR UPDATE SKIP LOCKED) q) q
         WHERE q.places IS NOT NULL
    ), weighed AS MATERIALIZED ( -- a size is known without reading the text
        SELECT f.n, f.has_more, f.opening, q.place, q.due_at AS head, t.*, event.source, event.is_filled, w.weight,
               w.weight > 0 AND sum(w.weight) OVER turns - w.weight >= room AS deferred,
               (t.announces, t.tenant) IS DISTINCT FROM (lag(t.announces) OVER turns, lag(t.tenant) OVER turns) AS is_first
          FROM found f, unnest(f.places, f.ids, f.times) WITH ORDINALITY q (place, id, due_at, turn),
               LATERAL (SELECT t.id, t.tenant, t.kind, t.target, t.request_id, t.draft, t.parent, t.relation, t.announces,
                               t.key, t.traceparent, t.progress, t.cancel_requested, t.doubtful, t.fence, t.runs, t.rewinds,
                               t.created_at, t.placed_at, t.started_at, t.deadline, t.notify, t.fills
                          FROM taskwell.task t WHERE t.id = q.id AND t.tenant = f.tenant AND t.finished_at IS NULL OFFSET 0) t
               LEFT JOIN LATERAL (
                   SELECT CASE WHEN e.fills THEN e.progress ELSE e.draft END AS source, e.fills AS is_filled
                     FROM taskwell.task e WHERE e.id = t.announces AND e.tenant = t.tenant OFFSET 0) event ON true,
               LATERAL (SELECT octet_length(coalesce(event.source, t.draft)) + CASE WHEN t.fills THEN 1 << 20 ELSE 0 END) b (bytes),
               LATERAL (SELECT CASE WHEN b.bytes > small THEN b.bytes ELSE 0 END) w (weight)
         WHERE NOT f.outdated
        WINDOW turns AS (ORDER BY q.turn, q.due_at, t.announces ROWS UNBOUNDED PRECEDING)
    ), gone AS (
        DELETE FROM taskwell.ready r
         WHERE r.ctid = ANY (ARRAY(SELECT unnest(f.places) FROM found f WHERE NOT f.outdated))
           AND r.ctid <> ALL (ARRAY(SELECT t.place FROM weighed t WHERE t.deferred))
    ), listed AS (
        INSERT INTO taskwell.lease_commit (lease, number, part, made_at, ids, tenants, placed, openings)
        SELECT lease_id, commit_number, claim_by_weight.part, now(), array_agg(t.id), array_agg(t.tenant), array_agg(t.placed_at),
               array_agg((t.kind, t.target, false, t.opening)::taskwell.opening) FILTER (WHERE t.opening IS NOT NULL)
          FROM weighed t WHERE NOT t.deferred HAVING count(*) > 0
    )
    SELECT t.n, false, t.has_more, t.deferred, t.head, t.weight,
           t.request_id IS NULL AND t.notify IS NOT NULL AND taskwell.was_allowed(t.tenant, 'deliver', t.notify),
           CASE WHEN t.is_first AND NOT t.deferred THEN t.source END, t.is_filled, t.id, t.tenant, t.kind, t.target,
           'Running', t.request_id, CASE WHEN NOT t.deferred THEN t.draft END, t.parent, t.relation::text, t.announces, t.key,
           t.traceparent, CASE WHEN NOT t.deferred THEN t.progress END, t.cancel_requested, t.doubtful, t.fence, t.runs,
           t.rewinds, t.created_at, t.placed_at, coalesce(t.started_at, now()), t.deadline,
           CASE WHEN t.fills AND NOT t.deferred THEN taskwell.fillings(t.id, t.tenant, t.draft) END
      FROM weighed t
    UNION ALL
    SELECT f.n, true, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
           NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
      FROM found f WHERE f.outdated;
END
$$;
