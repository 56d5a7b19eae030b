-- Bulk actions as the API shows them. Each function gives NULL for one that is not the tenant's.

-- One that was told to stop is running until its last batch is noted.
CREATE OR REPLACE FUNCTION taskwell.bulk_head(b taskwell.bulk)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'id', b.id::text, 'tenant', b.tenant, 'action', b.action, 'force', b.force, 'note', b.note, 'actor', b.actor,
        'scope', b.scope, 'total', b.total,
        'state', CASE WHEN b.holder IS NOT NULL AND b.held_until > now() THEN 'running' ELSE b.state END,
        'created_at', to_char(b.created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))
$$;

CREATE OR REPLACE FUNCTION taskwell.list_bulks(of_tenant text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT json_build_object('actions', ARRAY(
        SELECT taskwell.bulk_head(b) FROM taskwell.bulk b
         WHERE (of_tenant IS NULL OR b.tenant = of_tenant) AND b.state <> 'planned'
           AND (b.kept_until > now() OR b.state = 'running')
         ORDER BY b.id DESC LIMIT 100))::text
$$;

-- What the action did to each task, and how that task stands now. Once it has a retry, how the retry stands.
CREATE OR REPLACE FUNCTION taskwell.bulk_tasks(b taskwell.bulk, is_running boolean)
RETURNS TABLE (n integer, id text, tenant text, retried_as text, outcome text, code text, detail text, state text,
               reason text, under_way boolean) LANGUAGE sql STABLE AS $$
    SELECT i.n, i.id, i.tenant, retry.id,
           CASE WHEN i.outcome = 'pending' AND (i.taken OR i.repeated) AND NOT is_running THEN 'unsure' ELSE i.outcome END,
           i.code, i.detail, t.state,
           -- Why it once waited is no news, and would only split the groups.
           CASE WHEN NOT moving.under_way AND NOT (b.action = 'cancel' AND t.state = 'Cancelled') THEN t.reason END,
           moving.under_way
      FROM taskwell.bulk_task i
     CROSS JOIN LATERAL (SELECT CASE WHEN b.action = 'retry' AND (i.outcome = 'done' OR i.code = 'retried')
                                     THEN i.id || '~retry' END AS id) retry
      LEFT JOIN LATERAL (SELECT t.state, t.reason, t.next_run_at, t.runs, t.created_at FROM taskwell.standing t
                          WHERE t.id = coalesce(retry.id, i.id) AND t.tenant = i.tenant OFFSET 0) t
             ON retry.id IS NOT NULL OR t.created_at = i.created_at
     CROSS JOIN LATERAL (SELECT (i.outcome = 'done' AND (
                             t.state = 'Running' OR t.next_run_at <= now()
                             -- A supplier's Retry-After may put off what was asked for.
                             OR (retry.id IS NULL AND t.runs = i.runs AND t.next_run_at < now() + interval '1 minute')
                         )) IS TRUE AS under_way) moving
     WHERE i.bulk = b.id
$$;

-- Names a group of tasks that are alike.
CREATE OR REPLACE FUNCTION taskwell.bulk_group(
    outcome text, code text, detail text, state text, reason text, under_way boolean)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_hex(hashtextextended(ROW(outcome, code, detail, state, reason, under_way)::text, 0))
$$;

CREATE OR REPLACE FUNCTION taskwell.report_bulk(bulk_id bigint, of_tenant text)
RETURNS text LANGUAGE plpgsql STABLE SET work_mem = '32MB' AS $$
DECLARE
    samples CONSTANT integer := 10;
    b CONSTANT taskwell.bulk := taskwell.bulk_of(bulk_id, of_tenant);
    head CONSTANT jsonb := taskwell.bulk_head(b);
    is_running CONSTANT boolean := head ->> 'state' = 'running';
BEGIN
    RETURN (
        SELECT head || jsonb_build_object(
                   'next', b.next, 'pending', coalesce(sum(g.tasks) FILTER (WHERE g.outcome = 'pending'), 0),
                   'skipped', coalesce(sum(g.tasks) FILTER (WHERE g.outcome = 'skipped'), 0),
                   'under_way', coalesce(sum(g.tasks) FILTER (WHERE g.under_way), 0),
                   'groups', coalesce(jsonb_agg(jsonb_build_object(
                       'key', taskwell.bulk_group(g.outcome, g.code, g.detail, g.state, g.reason, g.under_way),
                       'count', g.tasks, 'outcome', g.outcome, 'code', g.code, 'state', g.state, 'reason', g.reason,
                       'under_way', g.under_way,
                       'text', taskwell.bulk_words(b.action, g.outcome, g.code, g.detail, g.state, g.reason, g.under_way),
                       'sample', ARRAY(SELECT jsonb_strip_nulls(to_jsonb(s))
                                         FROM unnest(g.ids, g.tenants, g.retries) s (id, tenant, retried_as)))
                       ORDER BY array_position('{done, too_late, unsure, refused, pending, skipped}', g.outcome),
                                g.code, g.detail, g.state, g.reason, g.under_way), '[]'))
          FROM (SELECT i.outcome, i.code, i.detail, i.state, i.reason, i.under_way, count(*) AS tasks,
                       (array_agg(i.id))[:samples] AS ids, (array_agg(i.tenant))[:samples] AS tenants,
                       (array_agg(i.retried_as))[:samples] AS retries
                  FROM (SELECT * FROM taskwell.bulk_tasks(b, is_running) i ORDER BY i.n) i
                 GROUP BY 1, 2, 3, 4, 5, 6) g
        HAVING b.id IS NOT NULL)::text;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.list_bulk_tasks(
    bulk_id bigint, of_tenant text, of_group text, first bigint, wanted integer)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    b CONSTANT taskwell.bulk := taskwell.bulk_of(bulk_id, of_tenant);
    is_running CONSTANT boolean := taskwell.bulk_head(b) ->> 'state' = 'running';
BEGIN
    RETURN (
        SELECT json_build_object('next', (array_agg(i.n))[wanted + 1], 'tasks', coalesce((array_agg(json_strip_nulls(
                   json_build_object('id', i.id, 'tenant', i.tenant, 'retried_as', i.retried_as, 'outcome', i.outcome,
                                     'code', i.code, 'state', i.state, 'reason', i.reason, 'text', taskwell.bulk_words(
                                         b.action, i.outcome, i.code, i.detail, i.state, i.reason, i.under_way))
               )))[:wanted], '{}'))
          FROM (SELECT * FROM taskwell.bulk_tasks(b, is_running) i
                 WHERE i.n >= first AND (of_group IS NULL OR of_group = taskwell.bulk_group(
                           i.outcome, i.code, i.detail, i.state, i.reason, i.under_way))
                 ORDER BY i.n LIMIT wanted + 1) i
        HAVING b.id IS NOT NULL)::text;
END
$$;
