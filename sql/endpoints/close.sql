-- Ends up to `most` of the deliveries that wait for an endpoint, if that is deleted or disabled. Any that this misses
-- ends the same way when it gets a slot. Returns as much of each as the log needs.
CREATE OR REPLACE FUNCTION taskwell.close_deliveries(
    lease_id bigint, commit_number bigint, of_tenant text, of_name text, most integer)
RETURNS TABLE (id text, tenant text, kind text, target text, state text, error_code text, request_id text)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    standing CONSTANT taskwell.endpoint_state :=
        (SELECT e.state FROM taskwell.endpoint e WHERE e.tenant = of_tenant AND e.name = of_name);
    task taskwell.task;
    step taskwell.step;
    steps taskwell.step[];
BEGIN
    IF standing <> 'disabled' THEN
        RETURN;
    END IF;
    -- The blocked go first, or each that ends would let the next of its sequence go.
    FOR task IN SELECT t.* FROM (
                    SELECT q.id FROM taskwell.blocked q
                     WHERE q.kind = 'webhook' AND q.target COLLATE "POSIX" = of_name AND q.tenant COLLATE "POSIX" = of_tenant
                    UNION ALL
                    SELECT q.id FROM taskwell.later q
                     WHERE q.kind = 'webhook' AND q.target COLLATE "POSIX" = of_name AND q.tenant COLLATE "POSIX" = of_tenant
                    UNION ALL
                    SELECT q.id FROM taskwell.ready q WHERE (q.tenant, q.kind, q.target) = (of_tenant, 'webhook', of_name)
                ) q, LATERAL (SELECT * FROM taskwell.task t WHERE t.id = q.id AND t.tenant = of_tenant
                                 FOR NO KEY UPDATE SKIP LOCKED) t LIMIT most LOOP
        CONTINUE WHEN task.finished_at IS NOT NULL OR NOT taskwell.dequeue(task);
        step := taskwell.step_of(task);
        IF standing IS NULL THEN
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
        RETURN;
    END IF;

    PERFORM taskwell.finish(steps);
    INSERT INTO taskwell.lease_commit (lease, number, part, made_at, left_ids, left_tenants)
    SELECT lease_id, commit_number, -21, now(), array_agg(s.id), array_agg(s.tenant) FROM unnest(steps) s;
    RETURN QUERY
    SELECT t.id, t.tenant, t.kind, t.target, t.state::text, t.error_code, t.request_id
      FROM unnest(steps) s JOIN taskwell.task t ON taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant;
END
$$;
