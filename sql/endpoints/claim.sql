-- claim() for the levels of endpoints, which are many and short, so one statement serves them all.
--
-- It takes nothing for an endpoint whose revision is not the one that the worker knows. So no cache can make a send
-- use an old URL or secret, or pass a pause. A row without a task says that its level is `outdated`.
--
-- `has_more` says that the level still has tasks. An event's draft comes only with the first of its deliveries, and
-- `filled` is its progress if that holds the payload.
CREATE OR REPLACE FUNCTION taskwell.claim_deliveries(
    lease_id bigint, commit_number bigint, demands taskwell.endpoint_demand[])
RETURNS TABLE (n integer, outdated boolean, has_more boolean, head timestamptz, event_draft text, filled text, id text,
               tenant text, kind text, target text, state text, request_id text, draft text, parent text, relation text,
               announces text, key text, traceparent text, progress text, cancel_requested boolean, doubtful boolean,
               fence integer, runs integer, rewinds integer, created_at timestamptz, placed_at timestamptz,
               started_at timestamptz, deadline timestamptz) LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH demand AS MATERIALIZED (
        SELECT d.*, d.revision <> coalesce((SELECT e.revision FROM taskwell.endpoint e
                                             WHERE e.tenant = d.tenant AND e.name = d.name), 0) AS outdated
          FROM unnest(demands) d
    ), found AS MATERIALIZED ( -- one more than is wanted, which saves a last claim that would find nothing
        SELECT d.n, d.tenant, d.opening, d.wanted, q.*, d.newest OR cardinality(q.places) > d.wanted AS has_more
          FROM demand d, LATERAL (
               SELECT array_agg(q.ctid) AS places, array_agg(q.id) AS ids, array_agg(q.due_at) AS times FROM (
                   SELECT q.ctid, q.id, q.due_at FROM taskwell.ready q
                    WHERE (q.tenant, q.kind, q.target, q.stage, q.priority) = (d.tenant, 'webhook', d.name, d.stage, d.priority)
                      AND q.due_at >= CASE WHEN NOT d.newest THEN d.since ELSE (
                          SELECT max(l.due_at) FROM taskwell.ready l
                           WHERE (l.tenant, l.kind, l.target, l.stage, l.priority)
                               = (d.tenant, 'webhook', d.name, d.stage, d.priority) AND l.due_at >= d.since) END
                    ORDER BY q.due_at LIMIT d.wanted + 1 FOR UPDATE SKIP LOCKED) q) q
         WHERE NOT d.outdated
    ), gone AS (
        DELETE FROM taskwell.ready r WHERE r.ctid = ANY (ARRAY(SELECT unnest(f.places[:f.wanted]) FROM found f))
    ), taken AS MATERIALIZED (
        SELECT f.n, f.has_more, f.opening, q.due_at AS head, t.*,
               (t.announces, t.tenant) IS DISTINCT FROM (lag(t.announces) OVER by_event, lag(t.tenant) OVER by_event) AS is_first
          FROM found f, unnest(f.ids[:f.wanted], f.times[:f.wanted]) q (id, due_at),
               LATERAL (SELECT t.id, t.tenant, t.kind, t.target, t.request_id, t.draft, t.parent, t.relation, t.announces,
                               t.key, t.traceparent, t.progress, t.cancel_requested, t.doubtful, t.fence, t.runs, t.rewinds,
                               t.created_at, t.placed_at, t.started_at, t.deadline
                          FROM taskwell.task t WHERE t.id = q.id AND t.tenant = f.tenant AND t.finished_at IS NULL OFFSET 0) t
        WINDOW by_event AS (ORDER BY t.announces, t.tenant)
    ), listed AS (
        INSERT INTO taskwell.lease_commit (lease, number, part, made_at, ids, tenants, placed, openings)
        SELECT lease_id, commit_number, -20, now(), array_agg(t.id), array_agg(t.tenant), array_agg(t.placed_at),
               array_agg((t.kind, t.target, false, t.opening)::taskwell.opening)
          FROM taken t HAVING count(*) > 0
    )
    SELECT t.n, false, t.has_more, t.head, event.draft, event.filled, t.id, t.tenant, t.kind, t.target, 'Running',
           t.request_id, t.draft, t.parent, t.relation::text, t.announces, t.key, t.traceparent, t.progress,
           t.cancel_requested, t.doubtful, t.fence, t.runs, t.rewinds, t.created_at, t.placed_at,
           coalesce(t.started_at, now()), t.deadline
      FROM taken t LEFT JOIN LATERAL (
           SELECT e.draft, CASE WHEN e.fills THEN e.progress END AS filled FROM taskwell.task e
            WHERE t.is_first AND e.id = t.announces AND e.tenant = t.tenant OFFSET 0) event ON true
    UNION ALL
    SELECT d.n, true, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
           NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
      FROM demand d WHERE d.outdated;
END
$$;
