-- The newest `wanted` tasks that pass a filter, of one tenant or of all.
CREATE OR REPLACE FUNCTION taskwell.find(f taskwell.filter, wanted integer)
RETURNS TABLE (tenant text, id text, created_at timestamptz) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT own.tenant, m.id, m.created_at
      FROM taskwell.filters_by_tenant(f) own, taskwell.find_of_tenant(own, wanted, true) m
     ORDER BY m.created_at DESC, m.id COLLATE "C" DESC, own.tenant COLLATE "C" DESC LIMIT wanted;
END
$$;

-- The filter for each tenant that it covers, with what it implies filled in.
CREATE OR REPLACE FUNCTION taskwell.filters_by_tenant(f taskwell.filter)
RETURNS SETOF taskwell.filter LANGUAGE plpgsql STABLE AS $$
DECLARE
    tenants CONSTANT text[] := CASE WHEN f.tenant IS NULL THEN taskwell.tenants_with_tasks() ELSE ARRAY[f.tenant] END;
    last_id CONSTANT text := f.cursor_id;
BEGIN
    f.since := coalesce(f.since, '-infinity');
    f.cursor_at := coalesce(f.cursor_at, 'infinity');
    f.needs_person := coalesce(f.needs_person, false);
    f.state := coalesce(f.state, CASE WHEN f.needs_person THEN 'Unknown'::taskwell.state
                                      WHEN f.reason = 'blocked' THEN 'Queued' END);
    FOREACH f.tenant IN ARRAY tenants LOOP
        -- A tenant further down the order may have a task with the cursor's own id and time.
        f.cursor_id := last_id || CASE WHEN f.tenant COLLATE "C" < f.cursor_tenant THEN chr(1) ELSE '' END;
        RETURN NEXT f;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.tenants_with_tasks()
RETURNS text[] LANGUAGE sql STABLE AS $$
    WITH RECURSIVE seen (tenant) AS (
        SELECT '' COLLATE "POSIX"
        UNION ALL
        SELECT (SELECT min(t.tenant COLLATE "POSIX") FROM taskwell.task t WHERE t.tenant COLLATE "POSIX" > s.tenant)
          FROM seen s WHERE s.tenant IS NOT NULL)
    SELECT ARRAY(SELECT tenant FROM seen WHERE tenant <> '')
$$;

-- At least `wanted` of one tenant's matches, in any order. They include the `newest` if that is asked for.
--
-- There are two ways. A walk goes back in time along an index of a tenant, a lane, an account or a troubled state,
-- until the page is full: that is quick if matches are common. A gathering takes all matches from an index that is not
-- in the order of time, or from the queue: that is quick if they are few. Where both are possible, a short walk comes
-- first, then a gathering that gives up if it finds too many, and then a walk to the end. Labels are gathered a
-- period at a time instead, unless any matches will do and the short walk found few.
--
-- Each statement is planned for the filter at hand.
CREATE OR REPLACE FUNCTION taskwell.find_of_tenant(f taskwell.filter, wanted integer, newest boolean)
RETURNS SETOF taskwell.match LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_custom_plan SET enable_bitmapscan = on SET enable_sort = off SET work_mem = '32MB' AS $$
DECLARE
    by_label CONSTANT boolean := f.labels IS NOT NULL AND num_nonnulls(f.order_id, f.parent) = 0;
    short_walk CONSTANT integer := CASE WHEN by_label THEN 1000 ELSE 4000 + least(10 * wanted, 10000) END;
    short_queue CONSTANT integer := 5000;
    too_many CONSTANT integer := wanted + CASE WHEN newest THEN 20000 ELSE 0 END;
    tagged CONSTANT boolean := num_nonnulls(f.order_id, f.labels, f.parent) > 0;
    in_trouble CONSTANT taskwell.state := taskwell.trouble_sought(f);
    horizon timestamptz; -- where the short walk ends
    among text[];        -- what a gathering has to look at, if another table can tell
    matches taskwell.match[];
BEGIN
    IF f.state <= 'Unknown' AND f.finished_since IS NOT NULL THEN
        RETURN;
    ELSIF f.state = 'Running' THEN
        among := ARRAY(SELECT t.id FROM taskwell.holding t WHERE t.tenant = f.tenant);
    ELSIF tagged OR f.after IS NOT NULL OR f.state = 'Queued' OR (f.reason <> 'none' AND in_trouble IS NULL)
          OR (f.kind IS NOT NULL AND f.target IS NULL AND in_trouble IS NULL) THEN
        SELECT t.created_at INTO horizon FROM taskwell.task t
         WHERE t.tenant COLLATE "POSIX" = f.tenant AND t.created_at BETWEEN f.since AND f.cursor_at
           AND (f.finished_since IS NULL OR t.created_at >= f.finished_since - taskwell.lateness())
           AND CASE WHEN in_trouble IS NOT NULL THEN t.trouble = in_trouble
                    WHEN f.target IS NOT NULL
                    THEN t.kind COLLATE "POSIX" = f.target_kind AND t.target COLLATE "POSIX" = f.target
                    WHEN f.account IS NOT NULL THEN t.account COLLATE "POSIX" = f.account
                    ELSE true END
         ORDER BY t.created_at DESC OFFSET short_walk LIMIT 1;
    END IF;

    IF among IS NULL THEN
        matches := taskwell.walk(f, coalesce(horizon, f.since), wanted);
        IF horizon IS NULL OR cardinality(matches) = wanted THEN
            RETURN QUERY SELECT * FROM unnest(matches);
            RETURN;
        ELSIF taskwell.queue_can_tell(f) THEN
            RETURN QUERY SELECT * FROM taskwell.matching_in_queue(f) q ORDER BY q.created_at DESC, q.id DESC LIMIT wanted;
            RETURN;
        ELSIF f.after IS NOT NULL THEN
            among := ARRAY(SELECT d.child FROM taskwell.dependency d
                            WHERE d.parent = taskwell.first_try(f.after) AND d.tenant = f.tenant);
        -- The queue knows no labels or order ids, so with those it helps only if it is short.
        ELSIF f.state = 'Queued' AND NOT EXISTS (SELECT FROM (SELECT FROM taskwell.waiting OFFSET short_queue) q) THEN
            among := ARRAY(SELECT q.id FROM taskwell.matching_in_queue(f) q);
        END IF;
    END IF;

    IF among IS NOT NULL THEN
        matches := ARRAY(SELECT (t.id, t.created_at)::taskwell.match FROM taskwell.matching(f) t
                          WHERE t.id = ANY (among));
    ELSIF by_label AND (newest OR cardinality(matches) > short_walk / 10) THEN
        RETURN QUERY SELECT * FROM unnest(taskwell.find_labelled(f, wanted, newest));
        RETURN;
    ELSIF tagged OR f.finished_since IS NULL THEN
        matches := ARRAY(SELECT (t.id, t.created_at)::taskwell.match FROM taskwell.matching(f) t
                          WHERE tagged OR (t.tenant COLLATE "POSIX" = f.tenant
                                           AND t.created_at BETWEEN f.since AND f.cursor_at)
                          LIMIT too_many);
    END IF;
    IF among IS NULL AND ((newest AND cardinality(matches) = too_many)
                          OR (NOT tagged AND f.finished_since IS NOT NULL)) THEN
        matches := taskwell.walk(f, f.since, wanted);
    END IF;
    RETURN QUERY SELECT * FROM unnest(matches);
END
$$;

-- The newest `wanted` matches that were created at `horizon` or later. It needs its caller's planner settings.
CREATE OR REPLACE FUNCTION taskwell.walk(f taskwell.filter, horizon timestamptz, wanted integer)
RETURNS taskwell.match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Of the tasks that were created before this, only late ones can have finished since.
    recent CONSTANT timestamptz := greatest(horizon, f.finished_since - taskwell.lateness());
    matches taskwell.match[];
BEGIN
    matches := ARRAY(
        SELECT (t.id, t.created_at)::taskwell.match FROM taskwell.matching(f) t
         WHERE t.tenant COLLATE "POSIX" = f.tenant AND t.created_at BETWEEN recent AND f.cursor_at
         ORDER BY t.created_at DESC, t.id DESC LIMIT wanted);
    IF recent = horizon OR cardinality(matches) = wanted THEN
        RETURN matches;
    END IF;
    RETURN matches || ARRAY(
        SELECT (t.id, t.created_at)::taskwell.match
          FROM unnest(taskwell.late_seconds(f.tenant, f.finished_since, horizon, least(recent, f.cursor_at))) s (at),
               LATERAL (SELECT t.id, t.created_at FROM taskwell.matching(f) t
                         WHERE t.tenant COLLATE "POSIX" = f.tenant AND t.created_at >= greatest(s.at, horizon)
                           AND t.created_at < least(s.at + interval '1 s', recent)
                         ORDER BY t.created_at DESC, t.id DESC OFFSET 0) t
         LIMIT wanted - cardinality(matches));
END
$$;
