-- Inserts tasks: Running under the ticket if it `runs`, else Queued. A probe inserts nothing.
-- The entries are sorted by key, against deadlocks, and a repeated key is a probe.
--
-- Returns a row only for each draft that was not inserted. `same` is NULL if no task has its id.
-- It must be its transaction's first write, since it knows its own rows by their xmin.
CREATE OR REPLACE FUNCTION taskwell.insert(
    lease_id bigint, lease_ticket bigint, patient boolean, entries taskwell.entry[])
RETURNS TABLE (n integer, same boolean, existing taskwell.task) LANGUAGE plpgsql AS $$
DECLARE
    inserted integer;
BEGIN
    INSERT INTO taskwell.task (id, tenant, draft, lane, request_id, priority, order_id, notify, labels,
                               inherited_key, doubtful, cancel_requested, fence, created_at,
                               starts, started_at, owner, ticket, detour, due_at)
    SELECT d.id, d.tenant, d.draft, d.lane, d.request_id, d.priority, left(d.order_id, 500), d.notify,
           d.labels::jsonb, d.inherited_key, d.doubtful, false, 0, now(),
           d.runs::integer,
           CASE WHEN d.runs THEN now() END,
           CASE WHEN d.runs THEN lease_id END,
           CASE WHEN d.runs THEN lease_ticket END,
           CASE WHEN NOT d.runs THEN 'Queued'::taskwell.detour END,
           CASE WHEN NOT d.runs THEN greatest(d.run_at, now() + d.delay_us * interval '1 microsecond') END
      FROM unnest(entries) d
     WHERE NOT d.probe
        ON CONFLICT (id, tenant) DO NOTHING;

    GET DIAGNOSTICS inserted = ROW_COUNT;
    IF inserted = cardinality(entries) THEN
        RETURN;
    END IF;

    -- Parsing a large draft takes as long as waiting for a lock, and is left to the same connection.
    IF NOT patient AND EXISTS (
        SELECT FROM unnest(entries) d JOIN taskwell.task t ON t.id = d.id AND t.tenant = d.tenant
         WHERE octet_length(t.draft) + octet_length(d.draft) > 32768 AND t.draft <> d.draft)
    THEN
        RAISE lock_not_available USING MESSAGE = 'comparing these drafts would hold up other writes';
    END IF;

    -- A statement of its own, to see a rival that committed while the insert waited for it.
    RETURN QUERY
    SELECT d.n, CASE WHEN t.id IS NOT NULL THEN taskwell.same_draft(t.draft, d.draft) END,
           CASE WHEN NOT d.brief THEN t END
      FROM unnest(entries) d
      LEFT JOIN taskwell.task t ON t.id = d.id AND t.tenant = d.tenant
     WHERE d.probe
        OR (t.xmin = pg_current_xact_id_if_assigned()::xid AND t.created_at = now()) IS NOT TRUE;
END
$$;
