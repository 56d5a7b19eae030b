-- Deletes up to `most` tasks that finished more than `retention_us` ago, each with its retries and notices, and
-- returns how many. They go together or not at all, so that no derived id is ever free while its parent is there.
CREATE OR REPLACE FUNCTION taskwell.prune(retention_us bigint, most integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    -- A step forward of the clock must not free ids early, so all such steps are left out.
    cutoff CONSTANT timestamptz := least(now(), taskwell.steady(NULL)) - retention_us * interval '1 us';
    owner text COLLATE "POSIX" := '';
    root record;
    family text[];
    total integer := 0;
BEGIN
    LOOP
        SELECT t.tenant INTO owner FROM taskwell.task t WHERE t.tenant COLLATE "POSIX" > owner
         ORDER BY t.tenant COLLATE "POSIX" LIMIT 1;
        EXIT WHEN NOT FOUND;

        FOR root IN SELECT t.id, t.tenant FROM taskwell.task t
                     WHERE t.tenant COLLATE "POSIX" = owner AND t.created_at < cutoff
                       AND t.finished_at < cutoff AND t.parent IS NULL LOOP
            family := taskwell.family(root.id, root.tenant);
            CONTINUE WHEN cardinality(family) <> (
                SELECT count(*) FROM (SELECT FROM taskwell.task t
                                       WHERE t.id = ANY (family) AND t.tenant = root.tenant AND t.finished_at < cutoff
                                         FOR UPDATE SKIP LOCKED) locked);
            CONTINUE WHEN family <> taskwell.family(root.id, root.tenant); -- a retry came just before the lock
            DELETE FROM taskwell.task t WHERE t.id = ANY (family) AND t.tenant = root.tenant;
            total := total + 1;
            IF total = most THEN
                RETURN total;
            END IF;
        END LOOP;
    END LOOP;
    RETURN total;
END
$$;

-- The ids of a task and of all that derives from it.
CREATE OR REPLACE FUNCTION taskwell.family(root text, of_tenant text)
RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE member (id) AS (
            SELECT root COLLATE "C"
            UNION ALL
            SELECT t.id FROM member m JOIN taskwell.task t
                ON t.id = ANY (ARRAY[m.id || '~retry', m.id || '~notify']) AND t.tenant = of_tenant
             WHERE t.parent IS NOT NULL)
        SELECT id FROM member);
END
$$;
