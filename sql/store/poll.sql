-- Makes ready what has become due, and says how long it is until more does. `was_wall` is what the caller's clock
-- showed before a step back: what was due by then stays due.
--
-- `listening` says that any task that is queued from now on will be notified: see enqueue(). The caller offers to
-- hold the lock for that if it `sleeps`. A pooler would lose both, and a prepared transaction cannot notify.
CREATE OR REPLACE FUNCTION taskwell.poll(
    expects timestamptz, was_wall timestamptz, sleeps boolean, OUT wait_us bigint, OUT listening boolean)
LANGUAGE plpgsql AS $$
DECLARE
    holds boolean := current_setting('taskwell.sleeps', true) = 'yes';
BEGIN
    listening := false;
    IF current_setting('taskwell.pooled') = 'false' AND current_setting('max_prepared_transactions') = '0' THEN
        IF NOT EXISTS (SELECT FROM pg_listening_channels()) THEN
            LISTEN taskwell; -- it takes effect only with the commit
        ELSIF sleeps THEN
            holds := CASE WHEN holds THEN true ELSE pg_try_advisory_lock(taskwell.sleep_lock()) END;
            listening := CASE WHEN holds THEN true ELSE NOT pg_try_advisory_xact_lock_shared(taskwell.sleep_lock()) END;
        ELSIF holds THEN
            holds := false;
            PERFORM pg_advisory_unlock_all(), pg_notify('taskwell', ''); -- others were relying on it
        END IF;
        PERFORM set_config('taskwell.sleeps', CASE WHEN holds THEN 'yes' ELSE 'no' END, false);
    END IF;
    wait_us := extract(epoch FROM taskwell.promote(taskwell.steady(expects), greatest(now(), was_wall))) * 1000000;
END
$$;
