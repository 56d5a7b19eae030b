-- The only way to a terminal state, for tasks that are blocked or not in the queue. Like save(), it passes over a task
-- that has changed hands. After the tasks' rows come any with `news`: see follow().
CREATE OR REPLACE FUNCTION taskwell.finish(steps taskwell.step[])
RETURNS SETOF taskwell.saved LANGUAGE plpgsql AS $$
DECLARE
    late_before CONSTANT timestamptz := now() - taskwell.lateness();
    ended record;
    endings taskwell.ending[];
BEGIN
    FOR ended IN
        UPDATE taskwell.task t
           SET state = s.state::taskwell.state, finished_at = now(), due_at = NULL, fence = t.fence + 1,
               runs = t.runs + (s.started_at IS NOT NULL)::integer, started_at = coalesce(t.started_at, s.started_at),
               progress = s.progress, result = s.result, error_code = s.error_code, error_message = s.error_message,
               reason = s.reason, trouble = taskwell.trouble(s.state, s.reason), doubtful = false,
               rewinds_at_end = CASE WHEN s.state <> 'Succeeded' THEN taskwell.rewinds() END
          FROM unnest(steps) s
         WHERE taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant AND t.fence = s.fence AND t.placed_at = s.placed_at
           AND t.finished_at IS NULL
        RETURNING (s.n, NULL, s.state, t.fence, t.runs, t.cancel_requested, t.placed_at, t.finished_at, NULL, NULL
                  )::taskwell.saved AS saved,
                  CASE WHEN num_nonnulls(t.notify, t.sequence, t.deadline, t.follows, t.followed) > 0
                            OR t.created_at < late_before
                       THEN (t.id, t.tenant, t.created_at, t.notify, t.request_id, t.traceparent, t.sequence, t.deadline,
                             t.followed, s.started_at IS NULL AND num_nonnulls(t.sequence, t.follows) > 0)::taskwell.ending END AS ending
    LOOP
        RETURN NEXT ended.saved;
        IF ended.ending IS DISTINCT FROM NULL THEN
            endings := endings || ended.ending;
        END IF;
    END LOOP;
    IF endings IS NOT NULL THEN
        RETURN QUERY SELECT NULL::integer, NULL::timestamptz, NULL, NULL::integer, NULL::integer, NULL::boolean,
                            NULL::timestamptz, NULL::timestamptz, NULL::timestamptz, taskwell.follow(endings);
    END IF;
END
$$;
