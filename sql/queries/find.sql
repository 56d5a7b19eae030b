-- The ids of the newest `wanted` tasks that pass a filter and come after the cursor; NULL matches anything.
--
-- `served` lists the lanes that the caller has settings for, as "kind/target". An Unknown task of any other
-- needs a person, since nobody will ask about it.
--
-- There are two ways. A walk goes back in time along an index of a tenant, a lane or a troubled state, until the
-- page is full: that is quick if matches are common. A gathering takes all matches from an index that is not in the
-- order of time, or from the queue, and sorts them: that is quick if they are few. Where both are possible, a short
-- walk comes first, then a gathering that gives up if it finds too many, and then a walk to the end.
--
-- Each statement is planned for the filter at hand, so the conditions that it does not use fall away.
CREATE OR REPLACE FUNCTION taskwell.find(
    of_tenant text, in_state taskwell.state, of_kind text, to_supplier text, of_order text, for_reason text,
    with_labels jsonb, since timestamptz, needs_person boolean, served text[], cursor_at timestamptz,
    cursor_id text, wanted integer)
RETURNS text[] LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_custom_plan SET enable_bitmapscan = on SET enable_sort = off SET work_mem = '32MB' AS $$
DECLARE
    short_walk CONSTANT integer := 4000 + 10 * wanted;
    too_many CONSTANT integer := 20000;
    tagged CONSTANT boolean := of_order IS NOT NULL OR with_labels IS NOT NULL;
    in_trouble taskwell.state;
    walking boolean := true;
    horizon timestamptz; -- where the short walk ends; NULL for any other
    among text[];        -- what a gathering has to look at, if the queue or the leases can tell
    ids text[];
BEGIN
    since := coalesce(since, '-infinity');
    cursor_at := coalesce(cursor_at, 'infinity');
    in_state := coalesce(in_state, CASE WHEN needs_person THEN 'Unknown'::taskwell.state END);
    in_trouble := taskwell.trouble(nullif(in_state, 'Running')::text, for_reason);

    IF in_state = 'Running' THEN
        walking := false;
        among := ARRAY(SELECT t.id FROM taskwell.holding t WHERE t.tenant = of_tenant);
    ELSIF tagged OR in_state = 'Queued' OR (for_reason IS NOT NULL AND in_trouble IS NULL)
          OR (of_kind IS NOT NULL AND to_supplier IS NULL AND in_trouble IS NULL) THEN
        SELECT t.created_at INTO horizon FROM taskwell.task t
         WHERE t.tenant COLLATE "POSIX" = of_tenant AND t.created_at BETWEEN since AND cursor_at
           AND CASE WHEN in_trouble IS NOT NULL THEN t.trouble = in_trouble
                    WHEN to_supplier IS NOT NULL
                    THEN t.kind COLLATE "POSIX" = 'deliver' AND t.target COLLATE "POSIX" = to_supplier
                    ELSE true END
         ORDER BY t.created_at DESC OFFSET short_walk LIMIT 1;
    END IF;

    LOOP
        SELECT array_agg(match.id ORDER BY match.created_at DESC, match.id DESC) INTO ids FROM (
            SELECT t.id, t.created_at FROM taskwell.task t
             WHERE CASE WHEN walking OR (among IS NULL AND NOT tagged)
                        THEN t.tenant COLLATE "POSIX" = of_tenant
                             AND t.created_at BETWEEN coalesce(horizon, since) AND cursor_at
                        -- In this form no index can tempt the planner away from the right one.
                        ELSE (t.tenant = of_tenant AND t.created_at BETWEEN since AND cursor_at) IS TRUE END
               AND (cursor_id IS NULL OR t.created_at < cursor_at OR t.id < cursor_id)
               AND (among IS NULL OR t.id = ANY (among))
               AND (of_kind IS NULL OR t.kind COLLATE "POSIX" = of_kind)
               AND (to_supplier IS NULL
                    OR (t.kind COLLATE "POSIX" = 'deliver' AND t.target COLLATE "POSIX" = to_supplier))
               AND (of_order IS NULL OR t.order_id = of_order)
               AND (with_labels IS NULL OR t.labels @> with_labels)
               AND (for_reason IS NULL OR (t.reason = for_reason AND t.trouble IS NOT NULL))
               AND CASE WHEN in_trouble IS NOT NULL THEN t.trouble = in_trouble
                        WHEN in_state <> 'Running' THEN t.state = in_state ELSE true END
               AND (NOT needs_person
                    OR (in_state = 'Unknown' AND (t.due_at IS NULL OR t.reason = 'not_configured'
                                                  OR t.kind || '/' || t.target <> ALL (served))))
               -- A claimed task's record keeps the state and reason with which it waited: see `standing`.
               AND CASE WHEN in_state IN ('Queued', 'Unknown') OR for_reason <> 'restored'
                        THEN t.due_at IS NULL OR (t.id, t.placed_at) NOT IN (
                                 SELECT c.id, c.placed_at FROM taskwell.listed c WHERE c.tenant = of_tenant)
                        ELSE true END
             ORDER BY CASE WHEN walking THEN t.created_at END DESC, CASE WHEN walking THEN t.id END DESC
             LIMIT CASE WHEN walking THEN wanted WHEN among IS NULL THEN too_many END) match;

        IF horizon IS NOT NULL AND coalesce(cardinality(ids), 0) < wanted THEN
            walking := false;
            horizon := NULL;
            -- The queue knows no labels or order ids, so with those it helps only if it is short.
            IF in_state = 'Queued'
               AND (NOT tagged OR NOT EXISTS (SELECT FROM (SELECT FROM taskwell.waiting OFFSET short_walk) q)) THEN
                among := taskwell.find_queued(of_tenant, of_kind, to_supplier, for_reason, since, cursor_at,
                                              cursor_id, CASE WHEN NOT tagged THEN wanted END);
            END IF;
        ELSIF NOT walking AND among IS NULL AND cardinality(ids) = too_many THEN
            walking := true;
        ELSE
            RETURN ids[:wanted];
        END IF;
    END LOOP;
END
$$;

-- The same for Queued tasks, as far as the queue can tell. It reads the whole queue.
CREATE OR REPLACE FUNCTION taskwell.find_queued(
    of_tenant text, of_kind text, to_supplier text, for_reason text, since timestamptz, cursor_at timestamptz,
    cursor_id text, wanted integer)
RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT q.id FROM taskwell.waiting q
         WHERE (to_supplier IS NULL OR (q.target = to_supplier AND q.kind = 'deliver'))
           AND (of_kind IS NULL OR q.kind = of_kind) AND (for_reason IS NULL OR q.reason = for_reason)
           AND (q.tenant = of_tenant AND q.stage < 2 AND q.created_at BETWEEN since AND cursor_at
                AND (cursor_id IS NULL OR q.created_at < cursor_at OR q.id < cursor_id)) IS TRUE
         ORDER BY q.created_at DESC, q.id DESC LIMIT wanted);
END
$$;
