-- What people see of flows, as the JSON that the API answers with.

-- The tasks that `after` connects to this one, nearest first up to 200, or NULL if there is no such task.
CREATE OR REPLACE FUNCTION taskwell.flow(of_tenant text, task_id text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    most CONSTANT integer := 200;
    ids text[] := ARRAY[task_id];
    visited integer := 0;
    complete boolean;
BEGIN
    WHILE visited < cardinality(ids) AND cardinality(ids) <= most LOOP
        visited := visited + 1;
        ids := ids || ARRAY(
            SELECT DISTINCT id FROM (
                SELECT d.stands_for FROM taskwell.dependency d WHERE d.child = ids[visited] AND d.tenant = of_tenant
                UNION ALL
                (SELECT d.child FROM taskwell.dependency d
                  WHERE d.parent = taskwell.first_try(ids[visited]) AND d.tenant = of_tenant AND d.stands_for = ids[visited]
                  LIMIT most + 1)
                UNION ALL
                SELECT ids[visited] || '~retry' WHERE taskwell.is_retried(ids[visited], of_tenant)
                UNION ALL
                SELECT left(ids[visited], -length('~retry')) WHERE ids[visited] LIKE '%~retry') neighbour (id)
             WHERE id <> ALL (ids));
    END LOOP;
    complete := cardinality(ids) <= most;
    ids := ids[:most];

    RETURN (
        SELECT json_strip_nulls(json_build_object('tasks', json_agg(json_build_object(
                   'id', t.id, 'kind', t.kind, 'target', nullif(t.target, ''), 'state', t.state, 'reason', t.reason,
                   'error_code', t.error_code, 'sequence', t.sequence,
                   'retry_of', CASE WHEN t.relation = 'retry' THEN t.parent END,
                   'after', (SELECT json_object_agg(d.stands_for, d.condition) FROM taskwell.dependency d
                              WHERE d.child = t.id AND d.tenant = of_tenant AND d.stands_for = ANY (ids)))
                   ORDER BY t.created_at, t.id), 'complete', complete))
          FROM unnest(ids) k (id), LATERAL (
               SELECT * FROM taskwell.standing t WHERE t.id = k.id AND t.tenant = of_tenant OFFSET 0) t
        HAVING bool_or(t.id = task_id));
END
$$;

-- The 100 sequences that have held back a task for longest, each with the task that all its others wait for.
CREATE OR REPLACE FUNCTION taskwell.sequences(of_tenant text)
RETURNS text LANGUAGE plpgsql STABLE SET enable_seqscan = on SET work_mem = '32MB' AS $$
BEGIN
    RETURN (
        SELECT json_build_object('sequences', coalesce(json_agg(json_strip_nulls(json_build_object(
                   'name', s.sequence, 'first', t.id, 'state', t.state, 'reason', t.reason, 'blocked', s.blocked,
                   'since', to_char(s.since AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')))
                   ORDER BY s.since, s.sequence), '[]'))
          FROM (SELECT b.sequence, count(*) AS blocked, min(b.created_at) AS since FROM taskwell.blocked b
                 WHERE b.sequence IS NOT NULL AND (b.tenant = of_tenant) IS TRUE
                 GROUP BY b.sequence ORDER BY since, b.sequence LIMIT 100) s,
               LATERAL (SELECT * FROM taskwell.standing t WHERE t.tenant = of_tenant AND t.id = coalesce(
                            (SELECT h.id FROM taskwell.turn h WHERE h.sequence = s.sequence AND h.tenant = of_tenant),
                            (SELECT b.id FROM taskwell.blocked b WHERE b.sequence = s.sequence AND b.tenant = of_tenant
                              ORDER BY b.submit, b.arrival LIMIT 1)) OFFSET 0) t);
END
$$;
