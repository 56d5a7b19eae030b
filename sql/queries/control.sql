-- An order that this supplier itself confirmed at this address, in that span of time and in any tenant. It is the
-- latest, or close to it.
CREATE OR REPLACE FUNCTION taskwell.control(
    of_kind text, of_target text, address text, since timestamptz, before timestamptz)
RETURNS SETOF taskwell.shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE user_of (tenant) AS (
        SELECT '' COLLATE "POSIX"
        UNION ALL
        SELECT following.* FROM user_of u, LATERAL (
            SELECT t.tenant COLLATE "POSIX" FROM taskwell.task t
             WHERE t.target COLLATE "POSIX" = of_target AND t.kind COLLATE "POSIX" = of_kind
               AND t.tenant COLLATE "POSIX" > u.tenant ORDER BY 1 LIMIT 1) following
    )
    SELECT t.* FROM user_of u,
           taskwell.control_of_tenant(of_kind, of_target, u.tenant COLLATE "C", address, since, before) control,
           LATERAL (SELECT * FROM taskwell.shown t WHERE t.id = control AND t.tenant = u.tenant COLLATE "C" OFFSET 0) t
     ORDER BY t.finished_at DESC LIMIT 1;
END
$$;

-- Its id. After an outage or a restore the newest tasks are a backlog, and each order in doubt would read all of it.
-- Since a backlog is worked off from its oldest end, a search finds where it begins. Only if that fails is it read.
--
-- A stale replica also has an old control, so the search must not land far back. It gallops from the newest end before
-- it halves, which keeps it clear of older open tasks. And any finished task ends the backlog, also a failed one.
CREATE OR REPLACE FUNCTION taskwell.control_of_tenant(
    of_kind text, of_target text, of_tenant text, address text, since timestamptz, before timestamptz)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    first_look CONSTANT integer := 2000;
    sample CONSTANT integer := 100;
    control CONSTANT text := taskwell.control_among(of_kind, of_target, of_tenant, address, since, before, before, first_look);
    stride interval := '1 s';
    early timestamptz;
    middle timestamptz;
    late timestamptz;
BEGIN
    IF control IS NOT NULL THEN
        RETURN control;
    END IF;
    SELECT (SELECT t.created_at FROM taskwell.lane_tasks(of_kind, of_target, of_tenant, before) t
             ORDER BY t.created_at LIMIT 1),
           (SELECT t.created_at FROM taskwell.lane_tasks(of_kind, of_target, of_tenant, before) t
             ORDER BY t.created_at DESC OFFSET first_look LIMIT 1)
      INTO early, late;
    IF late IS NULL THEN
        RETURN NULL;
    END IF;
    WHILE late - early > interval '1 ms' LOOP
        middle := greatest(late - stride, early + (late - early) / 2);
        IF EXISTS (SELECT FROM (SELECT t.finished_at FROM taskwell.lane_tasks(of_kind, of_target, of_tenant, middle) t
                                 ORDER BY t.created_at DESC LIMIT sample) t
                    WHERE t.finished_at <= before) THEN
            early := middle;
        ELSE
            stride := (late - middle) * 2;
            late := middle;
        END IF;
    END LOOP;
    RETURN coalesce(taskwell.control_among(of_kind, of_target, of_tenant, address, since, before, late, NULL),
                    taskwell.control_among(of_kind, of_target, of_tenant, address, since, before, before, NULL));
END
$$;

-- The latest among the newest `most` tasks that were created up to `until`, or among all of them for NULL.
CREATE OR REPLACE FUNCTION taskwell.control_among(
    of_kind text, of_target text, of_tenant text, address text, since timestamptz, before timestamptz,
    until timestamptz, most integer)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT t.id FROM (
            SELECT * FROM (SELECT t.id, t.state, t.finished_at, t.progress
                             FROM taskwell.lane_tasks(of_kind, of_target, of_tenant, until) t
                            ORDER BY t.created_at DESC LIMIT most) t
             WHERE t.state = 'Succeeded' AND t.finished_at <= before
             LIMIT 5000) t -- or a new address would have it read all history
         WHERE t.finished_at >= coalesce(since, '-infinity')
           AND taskwell.without_nuls(t.progress)::json ->> 'confirmed_by' IN (address, '*')
         LIMIT 1);
END
$$;

-- A lane's tasks that were created up to `until`, in the words of the index that has them in that order.
CREATE OR REPLACE FUNCTION taskwell.lane_tasks(of_kind text, of_target text, of_tenant text, until timestamptz)
RETURNS SETOF taskwell.task LANGUAGE sql STABLE AS $$
    SELECT * FROM taskwell.task t
     WHERE t.kind COLLATE "POSIX" = of_kind AND t.target COLLATE "POSIX" = of_target
       AND t.tenant COLLATE "POSIX" = of_tenant AND t.created_at <= until
$$;
