-- Makes the ticks and readies the tasks that are due, and says how long it is until more are. `was_wall` is what the
-- caller's clock showed before a step back: what was due by then stays due.
--
-- `notified` says that any task that is queued from now on will be notified: see enqueue(). The caller offers to
-- hold the lock for that if it `sleeps`. A pooler would lose both, and a prepared transaction cannot notify.
CREATE OR REPLACE FUNCTION taskwell.poll(
    expects timestamptz, was_wall timestamptz, lookback_us bigint, listens boolean, sleeps boolean,
    OUT wait_us bigint, OUT notified boolean)
LANGUAGE plpgsql AS $$
DECLARE
    direct CONSTANT boolean := current_setting('taskwell.pooled') = 'false';
    listening CONSTANT boolean := direct AND EXISTS (SELECT FROM pg_listening_channels());
    holds boolean := current_setting('taskwell.sleeps', true) IS NOT DISTINCT FROM 'yes';
    wall CONSTANT timestamptz := greatest(now(), was_wall);
    lookback CONSTANT interval := nullif(lookback_us, 0) * interval '1 us';
    until_tick interval;
BEGIN
    notified := false;
    IF listening AND listens AND sleeps THEN
        holds := pg_try_advisory_lock(taskwell.sleep_lock()); -- anew, since only the setting rolls back
        notified := CASE WHEN holds THEN true ELSE NOT pg_try_advisory_xact_lock_shared(taskwell.sleep_lock()) END;
        PERFORM set_config('taskwell.sleeps', 'yes', false) WHERE holds;
    ELSIF direct THEN -- others may be relying on it, and have to look again
        PERFORM pg_advisory_unlock_all();
        PERFORM pg_notify('taskwell', ''), set_config('taskwell.sleeps', 'no', false) WHERE holds;
    END IF;
    IF listening AND NOT listens THEN
        UNLISTEN taskwell;
    ELSIF direct AND listens AND NOT listening AND current_setting('max_prepared_transactions') = '0' THEN
        LISTEN taskwell; -- it takes effect only with the commit
    END IF;
    until_tick := taskwell.tick(expects, wall, lookback);
    wait_us := extract(epoch FROM least(until_tick, taskwell.promote(taskwell.steady(expects), wall, lookback))) * 1000000;
END
$$;
