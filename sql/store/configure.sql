-- The settings that the daemon's statements rely on. Returns true if they now hold for the whole session.
-- Behind a pooler, which shows by giving out a process id of its own, they hold for this transaction only.
CREATE OR REPLACE FUNCTION taskwell.configure(
    client_sees_pid integer, statement_ms bigint, lock_ms bigint, after_break boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    pooled CONSTANT boolean := client_sees_pid <> pg_backend_pid();
    waits CONSTANT text := current_setting('synchronous_commit');
BEGIN
    PERFORM set_config('statement_timeout', statement_ms::text, pooled),
            set_config('lock_timeout', lock_ms::text, pooled),
            set_config('default_transaction_isolation', 'read committed', pooled),
            -- The difference of two times comes in days, and elsewhere not every day has 24 hours.
            set_config('timezone', 'UTC', pooled),
            set_config('client_connection_check_interval', '1s', pooled),
            -- A host that vanishes in the middle of a transaction must not keep its locks.
            set_config('tcp_keepalives_idle', '5', pooled),
            set_config('tcp_keepalives_interval', '2', pooled),
            set_config('tcp_user_timeout', '10s', pooled),
            -- Set even if it is right already, or a reload of the server could turn it off.
            set_config('synchronous_commit', CASE WHEN waits IN ('off', 'local') THEN 'on' ELSE waits END, pooled),
            -- Plans are cached, perhaps while the table is empty. Leave them no way but through the indexes.
            set_config('plan_cache_mode', 'force_generic_plan', pooled),
            set_config('enable_seqscan', 'off', pooled),
            set_config('enable_bitmapscan', 'off', pooled),
            set_config('enable_hashjoin', 'off', pooled),
            set_config('enable_mergejoin', 'off', pooled),
            set_config('enable_material', 'off', pooled),
            set_config('enable_memoize', 'off', pooled),
            set_config('jit', 'off', pooled),
            -- A commit that a standby never got shows only as a warning.
            set_config('client_min_messages', 'warning', pooled),
            set_config('taskwell.pooled', pooled::text, pooled);

    -- A backend that waits for a standby notices neither its time-out nor that its client has given up. To end it
    -- would show a commit that a failover could lose, so no more are sent after it.
    IF after_break AND EXISTS (
        SELECT FROM pg_stat_activity a
         WHERE a.wait_event = 'SyncRep' AND a.application_name = current_setting('application_name')
           AND a.datname = current_database() AND a.query_start < now() - statement_ms * interval '1 ms')
    THEN
        RAISE 'an earlier commit still waits for the synchronous standby' USING ERRCODE = 'TW002';
    END IF;
    RETURN NOT pooled;
END
$$;
