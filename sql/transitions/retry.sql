-- Inserts the retry of a task, as insert_in_flow() does, or refuses it. `placed` is that task's `placed_at`.
CREATE OR REPLACE FUNCTION taskwell.retry(
    placed timestamptz, forced boolean, expects timestamptz, retries taskwell.new_task[])
RETURNS SETOF taskwell.inserted LANGUAGE plpgsql AS $$
DECLARE
    retry CONSTANT taskwell.new_task := retries[1];
    refused taskwell.inserted;
BEGIN
    -- Keeps retention away, and weigh() from starting a task on the strength of this one's failure.
    PERFORM FROM taskwell.task t WHERE t.id = retry.parent AND t.tenant = retry.tenant AND t.placed_at = placed
        FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = 'the task to retry was deleted';
    END IF;

    refused.refusal := 'not_retryable';
    refused.detail := taskwell.doom_of_retry(retry);
    IF refused.detail IS NULL AND NOT forced THEN
        refused.refusal := 'unsafe';
        refused.detail := taskwell.compensation_of(retry.parent, retry.tenant);
    END IF;
    IF refused.detail IS NULL THEN
        RETURN QUERY SELECT * FROM taskwell.insert_in_flow(now(), expects, retries, brief => false);
    ELSE
        refused.id := retry.id;
        refused.tenant := retry.tenant;
        RETURN NEXT refused;
    END IF;
END
$$;

-- Why a task's retry is unsafe within its flow, or NULL.
CREATE OR REPLACE FUNCTION taskwell.compensation_of(task_id text, task_tenant text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT format('task %s runs if %s fails, and may have undone it', to_json(t.id), to_json(d.named))
          FROM taskwell.dependency d JOIN taskwell.task t ON taskwell.same_id(t.id, d.child) AND t.tenant = d.tenant
         WHERE d.parent = taskwell.first_try(task_id) AND d.tenant = task_tenant AND d.condition = 'failed'
           AND t.error_code IS DISTINCT FROM 'skipped' LIMIT 1);
END
$$;

-- Why it would expire or be skipped at once, or NULL.
CREATE OR REPLACE FUNCTION taskwell.doom_of_retry(retry taskwell.new_task)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF retry.deadline <= now() OR retry.deadline_us = 0 THEN
        RETURN 'a retry would expire at once, since its deadline has passed';
    END IF;
    -- Through the entries of the task that failed, since an id that retention has freed may be another task's by now.
    RETURN (
        SELECT 'a retry would be skipped at once, since '
               || CASE WHEN t.id IS NULL THEN format('task %s is no longer stored', to_json(a.key))
                       ELSE taskwell.doom_of(t.id, t.state) END
          FROM json_each_text(retry.after::json) a LEFT JOIN LATERAL (
               SELECT t.id, t.state FROM taskwell.dependency d, taskwell.task t
                WHERE d.child = retry.parent AND d.tenant = retry.tenant AND d.named = a.key
                  AND t.id = taskwell.latest_try(a.key, retry.tenant) AND t.tenant = retry.tenant OFFSET 0) t ON true
         WHERE t.id IS NULL OR NOT taskwell.holds(a.value::taskwell.condition, t.state) LIMIT 1);
END
$$;
