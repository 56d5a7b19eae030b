-- Deletes up to `most` tasks that finished more than `retention_us` ago, and returns how many.
-- A task stays for as long as the delivery that announces it.
CREATE OR REPLACE FUNCTION taskwell.prune(retention_us bigint, most integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    cutoff CONSTANT timestamptz := now() - retention_us * interval '1 microsecond';
    at_tenant text COLLATE "POSIX" := '';
    at_lane text COLLATE "POSIX" := '';
    total integer := 0;
    deleted integer;
BEGIN
    WHILE total < most LOOP
        SELECT t.tenant, t.lane INTO at_tenant, at_lane FROM taskwell.task t
         WHERE (t.tenant COLLATE "POSIX", t.lane COLLATE "POSIX") > (at_tenant, at_lane)
         ORDER BY t.tenant COLLATE "POSIX", t.lane COLLATE "POSIX" LIMIT 1;
        EXIT WHEN NOT FOUND;

        DELETE FROM taskwell.task
         WHERE ctid = ANY (ARRAY(
               SELECT t.ctid FROM taskwell.task t
                WHERE t.tenant COLLATE "POSIX" = at_tenant AND t.lane COLLATE "POSIX" = at_lane
                  AND t.created_at < cutoff AND t.finished_at < cutoff
                  AND (t.notify IS NULL OR NOT EXISTS (SELECT FROM taskwell.task a
                                                        WHERE a.id = t.id || '~notify' AND a.tenant = t.tenant))
                ORDER BY t.created_at LIMIT most - total FOR UPDATE SKIP LOCKED));
        GET DIAGNOSTICS deleted = ROW_COUNT;
        total := total + deleted;
    END LOOP;
    RETURN total;
END
$$;
