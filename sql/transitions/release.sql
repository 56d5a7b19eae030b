-- Puts back at the head of the queue what a lease's commit took, and still holds. Returns how many, or NULL if
-- one was locked and this has to be done again.
--
-- If `begun`, its worker has vanished: a task may have done what its opening says, and is then Unknown or Queued
-- as that says. Else its living worker vouches that it never began them.
CREATE OR REPLACE FUNCTION taskwell.release(taking taskwell.lease_commit, begun boolean)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    listed record;
    task taskwell.task;
    opening taskwell.opening;
    step taskwell.step;
    steps taskwell.step[] := '{}';
    complete boolean := true;
BEGIN
    FOR listed IN SELECT t.id, t.tenant, t.placed_at
                    FROM unnest(taking.ids, taking.tenants, taking.placed) taken (id, tenant, placed_at)
                    JOIN taskwell.task t ON taskwell.same_id(t.id, taken.id) AND t.tenant = taken.tenant
                   WHERE t.placed_at = coalesce(taken.placed_at, taking.made_at) AND t.finished_at IS NULL
                     -- An insert is listed even if its id was taken, perhaps by a task that the same commit parked.
                     AND (taken.placed_at IS NOT NULL OR (t.state = 'Running' AND t.runs = 0)) LOOP
        SELECT * INTO task FROM taskwell.task t
         WHERE t.id = listed.id AND t.tenant = listed.tenant AND t.placed_at = listed.placed_at
           AND t.finished_at IS NULL FOR NO KEY UPDATE SKIP LOCKED;
        complete := complete AND FOUND;
        CONTINUE WHEN NOT FOUND;

        SELECT * INTO opening FROM unnest(taking.openings) o
         WHERE o.kind = task.kind AND o.target = task.target
           AND begun AND task.progress IS NULL AND task.rewinds IS NULL;
        step := taskwell.step_of(task);
        step.state := CASE WHEN task.doubtful OR opening.doubtful THEN 'Unknown' ELSE 'Queued' END;
        step.progress := coalesce(task.progress, opening.progress);
        IF begun THEN
            step.started_at := taking.made_at;
            step.reason := CASE WHEN task.reason = 'restored' THEN task.reason ELSE 'interrupted' END;
        END IF;
        steps := steps || step;
    END LOOP;

    PERFORM taskwell.save(NULL, steps) WHERE steps <> '{}';
    RETURN CASE WHEN complete THEN cardinality(steps) END;
END
$$;

-- The tasks that nobody has logged, if their worker never heard of this commit: those that it finished or parked,
-- and those that release() has just cancelled.
CREATE OR REPLACE FUNCTION taskwell.unreported(made taskwell.lease_commit, heard boolean)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT t.* FROM (SELECT DISTINCT * FROM unnest(made.left_ids, made.left_tenants) k (id, tenant)) k
      JOIN taskwell.shown t ON taskwell.same_id(t.id, k.id) AND t.tenant = k.tenant
     WHERE NOT heard AND coalesce(t.finished_at, t.placed_at) = made.made_at
    UNION ALL
    SELECT t.* FROM unnest(made.ids, made.tenants) k (id, tenant)
      JOIN taskwell.shown t ON taskwell.same_id(t.id, k.id) AND t.tenant = k.tenant
     WHERE t.finished_at = now();
END
$$;
