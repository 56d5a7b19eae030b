-- A task of any tenant that may have placed an order with this supplier under this order id. The task that asks,
-- its retries and those that it retries do not count.
CREATE OR REPLACE FUNCTION taskwell.namesake(
    of_kind text, of_target text, of_order text, task_id text, task_tenant text)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH same_order AS MATERIALIZED (
        SELECT t.id, t.tenant, t.kind, t.target, t.finished_at IS NOT NULL AND t.started_at IS NULL
               AND t.rewinds IS NULL AS never_ran
          FROM taskwell.task t WHERE t.order_id = of_order
    ), other AS (
        SELECT s.id, s.tenant FROM same_order s
         WHERE s.kind = of_kind AND s.target = of_target AND NOT s.never_ran
           AND (s.tenant, taskwell.first_try(s.id)) <> (task_tenant, taskwell.first_try(task_id))
         LIMIT 1
    )
    SELECT t.* FROM other JOIN taskwell.shown t ON taskwell.same_id(t.id, other.id) AND t.tenant = other.tenant;
END
$$;
