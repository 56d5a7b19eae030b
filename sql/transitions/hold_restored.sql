-- After a rewind: takes every task from the worker that had it, and makes Unknown each open one that must not be
-- repeated blindly. Returns the cause and how many it held, or nothing if another worker was first or the store is empty.
CREATE OR REPLACE FUNCTION taskwell.hold_restored()
RETURNS TABLE (cause text, held bigint) LANGUAGE plpgsql
SET lock_timeout = 0 SET enable_seqscan = on AS $$
DECLARE
    rewind integer;
    task taskwell.task;
    step taskwell.step;
    steps taskwell.step[] := '{}';
    cancelled taskwell.shown[];
BEGIN
    SELECT s.rewound_by, s.rewinds INTO cause, rewind FROM taskwell.store s WHERE s.one FOR UPDATE;
    IF cause IS NULL THEN
        RETURN;
    END IF;
    -- Waits for commits that are under way, and keeps out polls and submits from SQL.
    LOCK taskwell.lease_commit, taskwell.task, taskwell.later, taskwell.ready IN EXCLUSIVE MODE;
    PERFORM taskwell.release(c, true) FROM taskwell.lease_commit c;

    -- Tasks that this has cancelled go to lease 0, which is nobody's. Whoever takes over from it logs them.
    cancelled := ARRAY(SELECT t FROM taskwell.lease_commit c, taskwell.unreported(c, true) t);
    IF cardinality(cancelled) > 0 THEN
        INSERT INTO taskwell.lease (id, instance, duration_us, renewals, oldest_open, held, logged, renewed_in, ended_at)
        VALUES (0, '', 0, 0, 0, '{}', 0, '', now()) ON CONFLICT (id) DO UPDATE SET ended_at = now();
        PERFORM taskwell.add_to_commit(0, 0, cancelled);
    END IF;

    held := 0;
    FOR task IN SELECT * FROM taskwell.task t
                 WHERE CASE WHEN t.finished_at IS NULL THEN taskwell.is_doubtful(t.kind, t.target)
                            AND NOT taskwell.is_idempotent_job(t.kind, t.draft) END LOOP
        PERFORM taskwell.dequeue(task);
        UPDATE taskwell.task t SET rewinds = rewind WHERE t.id = task.id AND t.tenant = task.tenant;
        step := taskwell.step_of(task);
        step.progress := taskwell.revoke(task);
        step.state := 'Unknown';
        step.reason := 'restored';
        steps := steps || step;
        held := held + 1;
        IF held % 1000 = 0 THEN
            PERFORM taskwell.save(NULL, steps);
            steps := '{}';
        END IF;
    END LOOP;
    PERFORM taskwell.save(NULL, steps);

    UPDATE taskwell.store s SET rewound_by = NULL WHERE s.one;
    IF EXISTS (SELECT FROM taskwell.task) OR EXISTS (SELECT FROM taskwell.schedule) THEN
        RETURN NEXT;
    END IF;
END
$$;
