-- Notes that a supplier's callback contradicts a finished task. Returns false if the task is gone, or has been
-- retried since the caller read it.
--
-- The lock waits for a retry that is being inserted. The new `placed_at` makes retry() refuse one that was
-- decided on before this.
CREATE OR REPLACE FUNCTION taskwell.contradict(task_id text, task_tenant text, made_at timestamptz, retried boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM taskwell.task t
      WHERE t.id = task_id AND t.tenant = task_tenant AND t.created_at = made_at AND t.finished_at IS NOT NULL
        FOR NO KEY UPDATE;
    IF NOT FOUND OR taskwell.is_retried(task_id, task_tenant) <> retried THEN
        RETURN false;
    END IF;
    PERFORM taskwell.recall_compensations(task_id, task_tenant);
    LOOP -- its retries too, up to one that succeeded. An open task's `placed_at` is part of its fence
        UPDATE taskwell.task t
           SET contradicted = true, placed_at = CASE WHEN t.finished_at IS NULL THEN t.placed_at ELSE now() END
         WHERE t.id = task_id AND t.tenant = task_tenant AND (t.state <> 'Succeeded' OR t.created_at = made_at);
        EXIT WHEN NOT FOUND;
        task_id := task_id || '~retry';
    END LOOP;
    RETURN true;
END
$$;
