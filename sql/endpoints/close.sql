-- The deliveries that wait for an endpoint that is `disabled`, or else deleted, though another may have its name now.
-- The blocked come first, or each that ends would let the next of its sequence go.
CREATE OR REPLACE FUNCTION taskwell.stranded_deliveries(of_tenant text, of_name text)
RETURNS TABLE (id text, disabled boolean) LANGUAGE sql STABLE AS $$
    SELECT q.id, own.is_own
      FROM (VALUES (true)) once LEFT JOIN LATERAL (
           SELECT e.state, e.uid, e.created_at FROM taskwell.endpoint e WHERE e.tenant = of_tenant AND e.name = of_name
           OFFSET 0) e ON true,
           LATERAL (SELECT * FROM (
               SELECT q.id, q.created_at FROM taskwell.blocked q
                WHERE q.kind = 'webhook' AND q.target COLLATE "POSIX" = of_name AND q.tenant COLLATE "POSIX" = of_tenant
               UNION ALL
               SELECT q.id, q.created_at FROM taskwell.later q
                WHERE q.kind = 'webhook' AND q.target COLLATE "POSIX" = of_name AND q.tenant COLLATE "POSIX" = of_tenant
               UNION ALL
               SELECT q.id, q.created_at FROM taskwell.ready q
                WHERE (q.tenant, q.kind, q.target) = (of_tenant, 'webhook', of_name)) q
                WHERE e.state IS NULL OR e.state = 'disabled' OR q.created_at < e.created_at OFFSET 0) q,
           LATERAL (SELECT taskwell.is_for_endpoint(t.draft, e.uid) IS TRUE AS is_own FROM taskwell.task t
                     WHERE t.id = q.id AND t.tenant = of_tenant OFFSET 0) own
     WHERE NOT own.is_own OR e.state = 'disabled'
$$;

-- Some that a closing has left, because it met a lock or its worker ended. Only their names are filled in.
CREATE OR REPLACE FUNCTION taskwell.endpoints_to_close(passed_tenant text, passed_name text)
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT e.* FROM taskwell.endpoint_to_close c, jsonb_populate_record(NULL::taskwell.endpoint_shown, to_jsonb(c)) e
     WHERE (c.tenant, c.name) > (passed_tenant, passed_name) ORDER BY c.tenant, c.name LIMIT 20;
END
$$;

-- Ends up to `most` of an endpoint's stranded deliveries, as they would end when they got a slot. Returns as much of
-- each as the log needs.
CREATE OR REPLACE FUNCTION taskwell.close_deliveries(
    lease_id bigint, commit_number bigint, of_tenant text, of_name text, most integer)
RETURNS TABLE (id text, tenant text, kind text, target text, state text, error_code text, request_id text)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    stranded record;
    step taskwell.step;
    steps taskwell.step[];
BEGIN
    FOR stranded IN SELECT s.disabled, locked.task FROM taskwell.stranded_deliveries(of_tenant, of_name) s, LATERAL (
                        SELECT t AS task FROM taskwell.task t WHERE t.id = s.id AND t.tenant = of_tenant
                           FOR NO KEY UPDATE SKIP LOCKED) locked LIMIT most LOOP
        CONTINUE WHEN (stranded.task).finished_at IS NOT NULL OR NOT taskwell.dequeue(stranded.task);
        step := taskwell.step_of(stranded.task);
        IF NOT stranded.disabled THEN
            step.state := 'Cancelled';
            step.reason := 'endpoint_deleted';
        ELSE
            step.state := 'Failed';
            step.reason := 'disabled';
            step.error_code := 'disabled';
            step.error_message := format('endpoint "%s" is disabled', of_name);
        END IF;
        steps := steps || step;
    END LOOP;
    IF steps IS NULL THEN
        DELETE FROM taskwell.endpoint_to_close c WHERE c.tenant = of_tenant AND c.name = of_name
           AND NOT EXISTS (SELECT FROM taskwell.stranded_deliveries(of_tenant, of_name));
        RETURN;
    END IF;

    PERFORM taskwell.finish(steps);
    INSERT INTO taskwell.lease_commit (lease, number, part, made_at, left_ids, left_tenants)
    -- Any part will do that no other routine uses.
    SELECT lease_id, commit_number, -21, now(), array_agg(s.id), array_agg(s.tenant) FROM unnest(steps) s;
    RETURN QUERY
    SELECT t.id, t.tenant, t.kind, t.target, t.state::text, t.error_code, t.request_id
      FROM unnest(steps) s JOIN taskwell.task t ON taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant;
END
$$;
