-- A compensation is a task that names another as `failed`. It must not begin once that failure has been overtaken.

-- For a transaction that has locked a failed task, to retry or contradict it: its compensations that are Queued are
-- blocked again, and weighed anew. One that has its sequence's turn keeps it.
CREATE OR REPLACE FUNCTION taskwell.recall_compensations(task_id text, task_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    t taskwell.task;
BEGIN
    FOR t IN SELECT c.* FROM taskwell.dependency d JOIN taskwell.task c ON taskwell.same_id(c.id, d.child) AND c.tenant = d.tenant
              WHERE d.parent = taskwell.first_try(task_id) AND d.tenant = task_tenant AND d.condition = 'failed'
                AND c.finished_at IS NULL FOR NO KEY UPDATE OF c LOOP
        CONTINUE WHEN t.due_at IS NULL OR (t.state <> 'Queued' AND t.runs > 0);
        CONTINUE WHEN NOT taskwell.dequeue(t);
        INSERT INTO taskwell.blocked (submit, arrival, awaits, due_at, created_at, stage, priority, by_wall, tenant, kind,
                                      target, id, reason)
        VALUES (0, 0, true, t.due_at, t.created_at, taskwell.stage(t.state, t.runs), t.priority, t.by_wall, t.tenant, t.kind,
                t.target, t.id, t.reason)
            ON CONFLICT (id, tenant) DO UPDATE SET awaits = true;
        PERFORM taskwell.review_children(ARRAY[(t.id, t.tenant)::taskwell.named]);
    END LOOP;
END
$$;

-- Has these locked compensations wait for the retries of the tasks that they name. Returns those that cannot, since such
-- a retry waits for them.
CREATE OR REPLACE FUNCTION taskwell.follow_retries(tasks taskwell.named[])
RETURNS taskwell.doom[] LANGUAGE plpgsql AS $$
DECLARE
    entry record;
    doomed taskwell.doom[];
BEGIN
    FOR entry IN
        SELECT d.ctid, d.child, d.tenant, d.stands_for, latest
          FROM unnest(tasks) k JOIN taskwell.dependency d ON taskwell.same_id(d.child, k.name) AND d.tenant = k.tenant,
               taskwell.latest_try(d.stands_for, d.tenant) latest
         WHERE d.condition = 'failed' AND latest <> d.stands_for
    LOOP
        IF taskwell.may_wait_for(entry.latest, entry.child, entry.tenant) THEN
            doomed := doomed || (entry.child, entry.tenant,
                                 format('task %s was retried, and the retry waits for this one', to_json(entry.stands_for))
                                )::taskwell.doom;
        ELSE
            UPDATE taskwell.dependency d SET stands_for = entry.latest WHERE d.ctid = entry.ctid;
        END IF;
    END LOOP;
    PERFORM taskwell.review_children(tasks);
    RETURN doomed;
END
$$;

-- Whether a task waits for another, by way of any others. Past a thousand of those it only asks whether anything does.
CREATE OR REPLACE FUNCTION taskwell.may_wait_for(task_id text, other text, task_tenant text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT t.sequence IS NOT NULL OR EXISTS (
                       SELECT FROM taskwell.dependency d WHERE d.parent = taskwell.first_try(other) AND d.tenant = task_tenant)
              FROM taskwell.task t WHERE t.id = other AND t.tenant = task_tenant)
       AND (WITH RECURSIVE ahead (id) AS (
                SELECT task_id COLLATE "C"
                UNION
                SELECT next COLLATE "C" FROM ahead, json_array_elements_text(taskwell.waiting_for(ahead.id, task_tenant)::json) next)
            SELECT bool_or(a.id = other) OR count(*) = 1000 FROM (SELECT * FROM ahead LIMIT 1000) a);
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
