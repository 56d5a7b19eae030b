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
        RETURN QUERY SELECT * FROM taskwell.insert_in_flow(now(), expects, retries, one_batch => false);
        PERFORM taskwell.recall_compensations(retry.parent, retry.tenant);
    ELSE
        refused.id := retry.id;
        refused.tenant := retry.tenant;
        RETURN NEXT refused;
    END IF;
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
        SELECT format('a retry would be skipped at once, since task %s %s', to_json(coalesce(v.id, a.key)),
                      coalesce(v.against, 'is no longer stored'))
          FROM json_each_text(retry.after::json) a LEFT JOIN LATERAL (
               SELECT v.id, CASE d.condition WHEN 'succeeded' THEN v.against_succeeded WHEN 'failed' THEN v.against_failed END AS against
                 FROM taskwell.dependency d, taskwell.verdict v
                WHERE d.child = retry.parent AND d.tenant = retry.tenant AND d.named = a.key
                  AND v.id = taskwell.latest_try(a.key, retry.tenant) AND v.tenant = retry.tenant OFFSET 0) v ON true
         WHERE v.id IS NULL OR v.against IS NOT NULL LIMIT 1);
END
$$;
