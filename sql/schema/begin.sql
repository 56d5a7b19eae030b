-- Opens a migration. Each later statement must see what the last holder of the lock committed.
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
SET LOCAL synchronous_commit = on;
SET LOCAL client_min_messages = warning;
-- Functions are installed in the order of their names, not of their calls.
SET LOCAL check_function_bodies = off;
-- The key is "taskwell" in ASCII.
SELECT pg_advisory_xact_lock(x'7461736b77656c6c'::bigint);
