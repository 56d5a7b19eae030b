-- Inserts tasks: Running under the ticket where `running` says so, else Queued. A probe inserts nothing.
-- The arrays are sorted by key, against deadlocks, and a repeated key is a probe.
--
-- Returns a row only for each draft that was not inserted. `same` is NULL if no task has its id.
-- It must be its transaction's first write, since it knows its own rows by their xmin.
CREATE OR REPLACE FUNCTION taskwell.insert(
    lease_id bigint, lease_ticket bigint, ids text[], tenants text[], drafts text[], probes boolean[],
    briefs boolean[], running boolean[], doubts boolean[], lanes text[], request_ids text[],
    priorities smallint[], run_ats timestamptz[], delays_us bigint[], order_ids text[], notifies text[],
    label_sets text[], keys text[])
RETURNS TABLE (n integer, same boolean, existing taskwell.task) LANGUAGE plpgsql AS $$
DECLARE
    inserted integer;
BEGIN
    INSERT INTO taskwell.task (id, tenant, draft, lane, request_id, priority, order_id, notify, labels,
                               inherited_key, doubtful, cancel_requested, fence, created_at,
                               starts, started_at, owner, ticket, detour, due_at)
    SELECT d.id, d.tenant, d.draft, d.lane, d.request_id, d.priority, left(d.order_id, 500), d.notify,
           d.labels::jsonb, d.key, d.doubtful, false, 0, now(),
           d.runs::integer,
           CASE WHEN d.runs THEN now() END,
           CASE WHEN d.runs THEN lease_id END,
           CASE WHEN d.runs THEN lease_ticket END,
           CASE WHEN NOT d.runs THEN 'Queued'::taskwell.detour END,
           CASE WHEN NOT d.runs THEN greatest(d.run_at, now() + d.delay_us * interval '1 microsecond') END
      FROM (SELECT unnest(ids) id, unnest(tenants) tenant, unnest(drafts) draft, unnest(probes) probe,
                   unnest(running) runs, unnest(doubts) doubtful, unnest(lanes) lane,
                   unnest(request_ids) request_id, unnest(priorities) priority, unnest(run_ats) run_at,
                   unnest(delays_us) delay_us, unnest(order_ids) order_id, unnest(notifies) notify,
                   unnest(label_sets) labels, unnest(keys) AS key) d
     WHERE NOT d.probe
        ON CONFLICT (id, tenant) DO NOTHING;

    GET DIAGNOSTICS inserted = ROW_COUNT;
    IF inserted = cardinality(ids) THEN
        RETURN;
    END IF;

    -- A statement of its own, to see a rival that committed while the insert waited for it.
    RETURN QUERY
    SELECT d.n::integer, CASE WHEN t.id IS NOT NULL THEN taskwell.same_draft(t.draft, d.draft) END,
           CASE WHEN NOT d.brief THEN t END
      FROM unnest(ids, tenants, drafts, probes, briefs) WITH ORDINALITY d (id, tenant, draft, probe, brief, n)
      LEFT JOIN taskwell.task t ON t.id = d.id AND t.tenant = d.tenant
     WHERE d.probe
        OR (t.xmin = pg_current_xact_id_if_assigned()::xid AND t.created_at = now()) IS NOT TRUE;
END
$$;
