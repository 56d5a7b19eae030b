-- Deletes up to `most` tasks that finished more than `retention_us` ago, and returns how many.
-- A task stays for as long as the delivery that announces it.
CREATE OR REPLACE FUNCTION taskwell.prune(retention_us bigint, most integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    cutoff CONSTANT timestamptz := now() - retention_us * interval '1 microsecond';
    shelf taskwell.shelf;
    total integer := 0;
    deleted integer;
BEGIN
    FOR shelf IN SELECT * FROM taskwell.shelves(NULL) s
                  WHERE s.detour IS NULL OR s.detour IN ('Failed', 'Cancelled') LOOP
        EXIT WHEN total = most;
        DELETE FROM taskwell.task
         WHERE ctid = ANY (ARRAY(
               SELECT t.place FROM taskwell.shelved(shelf, '-infinity', cutoff) e, LATERAL (
                      SELECT t.ctid AS place FROM taskwell.task t
                       WHERE t.ctid = e.place AND t.finished_at < cutoff
                         AND (t.notify IS NULL OR NOT EXISTS (
                              SELECT FROM taskwell.task a WHERE a.id = t.id || '~notify' AND a.tenant = t.tenant))
                         FOR UPDATE SKIP LOCKED) t
                LIMIT most - total));
        GET DIAGNOSTICS deleted = ROW_COUNT;
        total := total + deleted;
    END LOOP;
    RETURN total;
END
$$;
