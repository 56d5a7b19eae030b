-- What needs attention in the store, for GET /doctor, whose handler has the words for each code. `amount` counts
-- tasks, or for a snapshot the transactions since. A NULL tenant stands for all, and adds the server's own.

-- A role without pg_monitor sees that other roles' sessions exist and how old their snapshots are, but little else.
CREATE OR REPLACE FUNCTION taskwell.server_findings()
RETURNS TABLE (code text, subject text, amount bigint) LANGUAGE sql STABLE AS $$
    WITH wanted AS (
        SELECT regexp_split_to_array(lower(names), '[\s,()"]+') AS names,
               coalesce(substring(names FROM '(\d+)\s*\(')::integer, (names <> '')::integer) AS standbys
          FROM current_setting('synchronous_standby_names') names
    ), sender AS (
        -- Where its state is hidden from us, its name has to tell.
        SELECT r.pid, r.application_name, coalesce(
                   r.sync_state,
                   CASE WHEN w.names && ARRAY['*', nullif(lower(r.application_name), '')] THEN 'sync' ELSE 'async' END) AS state
          FROM pg_stat_replication r, wanted w
         WHERE r.application_name <> 'pg_basebackup')
    SELECT 'no_fsync', NULL, NULL::bigint WHERE current_setting('fsync') = 'off'
    UNION ALL
    SELECT 'asynchronous_standby', s.application_name, NULL FROM sender s
     WHERE s.state = 'async'
       AND NOT EXISTS (SELECT FROM pg_replication_slots l WHERE l.active_pid = s.pid AND l.slot_type = 'logical')
    UNION ALL
    SELECT 'standby_missing', NULL, NULL FROM wanted w
     WHERE w.standbys > (SELECT count(*) FROM sender s WHERE s.state IN ('sync', 'quorum'))
    UNION ALL
    SELECT 'old_snapshot', o.holder, o.age
      FROM (SELECT format('process %s (%s)', a.pid, coalesce(nullif(a.application_name, ''), a.usename)) AS holder,
                   greatest(age(a.backend_xmin), age(a.backend_xid)) AS age
              FROM pg_stat_activity a
             WHERE a.usesysid IS NOT NULL AND (a.datname IS NULL OR a.datname = current_database())
            UNION ALL
            SELECT format('the prepared transaction %s', p.gid), age(p.transaction) FROM pg_prepared_xacts p
             WHERE p.database = current_database()
            UNION ALL
            SELECT format('the replication slot %s', s.slot_name), age(s.xmin) FROM pg_replication_slots s) o
     WHERE o.age > 100000
$$;

-- The sequences whose turn is with a task in doubt, or that have held a task back for ten minutes.
CREATE OR REPLACE FUNCTION taskwell.stuck_sequences(of_tenant text)
RETURNS TABLE (tenant text, name text, blocked bigint) LANGUAGE sql STABLE SET enable_seqscan = on AS $$
    SELECT s.tenant, s.sequence, s.blocked
      FROM (SELECT b.tenant, b.sequence, count(*) AS blocked, min(b.created_at) AS since FROM taskwell.blocked b
             WHERE b.sequence IS NOT NULL AND (of_tenant IS NULL OR b.tenant = of_tenant)
             GROUP BY b.tenant, b.sequence) s
     WHERE s.since < now() - interval '10 min' OR EXISTS (
           SELECT FROM taskwell.turn h, LATERAL (
                  SELECT t.state FROM taskwell.task t WHERE t.id = h.id AND t.tenant = h.tenant OFFSET 0) t
            WHERE h.sequence = s.sequence AND h.tenant = s.tenant AND t.state = 'Unknown' OFFSET 0)
$$;

-- A JSON array with the `most` largest of each code. `total` says how many that code has.
CREATE OR REPLACE FUNCTION taskwell.findings(of_tenant text, most integer)
RETURNS text LANGUAGE plpgsql STABLE SET enable_seqscan = on SET work_mem = '32MB' AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_agg(f ORDER BY f.code, f.rank), '[]')
          FROM (SELECT f.*, count(*) OVER (PARTITION BY f.code) AS total,
                       row_number() OVER (PARTITION BY f.code ORDER BY f.amount DESC, f.tenant, f.subject) AS rank
                  FROM (SELECT s.code, NULL::text COLLATE "C" AS tenant, s.subject COLLATE "C", s.amount
                          FROM taskwell.server_findings() s WHERE of_tenant IS NULL
                        UNION ALL
                        SELECT 'sequence_blocked', s.tenant, s.name, s.blocked FROM taskwell.stuck_sequences(of_tenant) s
                        UNION ALL
                        SELECT CASE WHEN q.paused THEN 'queue_paused' ELSE 'no_worker' END, q.tenant, q.name, q.queued
                          FROM taskwell.queues(of_tenant, NULL) q WHERE q.paused OR (q.ready > 0 AND q.workers = 0)
                        UNION ALL
                        SELECT 'endpoint_disabled', e.tenant, e.name, NULL FROM taskwell.endpoint e
                         WHERE e.state = 'disabled' AND (of_tenant IS NULL OR e.tenant = of_tenant)) f) f
         WHERE f.rank <= most);
END
$$;
