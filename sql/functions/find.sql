-- The newest `wanted` tasks that pass a filter and come after the cursor. NULL matches anything.
--
-- It walks back in time over the shelves that can hold a match, in slices that double. A shelf answers for
-- all of a filter but order ids and labels. Their own indexes know no order, so they are of use only when they
-- hold few matches: they are asked once the walk grows long, and again whenever it has become much longer.
CREATE OR REPLACE FUNCTION taskwell.find(
    of_tenant text, in_state text, of_kind text, to_supplier text, of_order text, for_reason text,
    with_labels jsonb, since timestamptz, needs_person boolean, cursor_at timestamptz, cursor_id text,
    wanted integer)
RETURNS tid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    earliest CONSTANT timestamptz := coalesce(since, '-infinity');
    before timestamptz := coalesce(cursor_at + interval '1 microsecond', 'infinity');
    horizon timestamptz;
    shelves taskwell.shelf[];
    depth bigint;
    walked bigint := 0;
    -- At a million tasks, this is where walking on and asking the index cost the same.
    ask_at bigint := CASE WHEN of_order IS NOT NULL THEN 0 WHEN with_labels IS NOT NULL THEN 500 * sqrt(wanted) END;
    candidates tid[];
    complete boolean := false;
    matches tid[] := '{}';
BEGIN
    IF in_state = 'Running' THEN
        candidates := ARRAY(SELECT t.ctid FROM taskwell.lease l, taskwell.running(l) r, LATERAL (
                                SELECT t.ctid FROM taskwell.task t WHERE t.id = r.id AND t.tenant = r.tenant
                                OFFSET 0) t);
        complete := true;
    END IF;

    LOOP
        IF NOT complete AND walked >= ask_at THEN
            ask_at := greatest(8 * walked, 2000);
            candidates := taskwell.tagged(of_order, with_labels, ask_at);
            complete := cardinality(candidates) < ask_at;
        END IF;

        IF NOT complete THEN
            IF shelves IS NULL THEN
                shelves := ARRAY(
                    SELECT s FROM taskwell.shelves(of_tenant) s
                     WHERE taskwell.fits(s.lane, coalesce(s.detour::text, 'Succeeded'), s.reason, s.undue,
                                         in_state, of_kind, to_supplier, for_reason, needs_person));
                depth := wanted / greatest(cardinality(shelves), 1) + 1;
            END IF;
            -- As far back as no shelf has more than `depth` tasks, but for those created in the same instant.
            SELECT coalesce(max(edge.created_at), earliest) INTO horizon
              FROM unnest(shelves) s,
                   LATERAL (SELECT e.created_at FROM taskwell.shelved(s, earliest, before) e
                            OFFSET depth LIMIT 1) edge;
            candidates := ARRAY(SELECT e.place FROM unnest(shelves) s, taskwell.shelved(s, horizon, before) e);
            complete := horizon = earliest;
            before := horizon;
            walked := walked + cardinality(candidates);
            depth := 2 * depth;
        END IF;

        matches := ARRAY(
            SELECT t.ctid FROM taskwell.task t
             WHERE t.ctid = ANY (matches || candidates)
               AND (with_labels IS NULL OR t.labels @> with_labels)
               AND (of_order IS NULL OR t.order_id = of_order)
               AND (t.tenant = of_tenant AND t.created_at >= earliest) IS TRUE -- no index shall tempt the planner
               AND (cursor_at IS NULL OR (t.created_at, t.id) < (cursor_at, cursor_id))
               AND taskwell.fits(t.lane,
                                 coalesce(t.detour::text,
                                          CASE WHEN t.finished_at IS NULL THEN 'Running' ELSE 'Succeeded' END),
                                 CASE WHEN t.detour IS NOT NULL THEN t.reason END, t.due_at IS NULL,
                                 in_state, of_kind, to_supplier, for_reason, needs_person)
             ORDER BY t.created_at DESC, t.id DESC LIMIT wanted);
        IF complete OR cardinality(matches) = wanted THEN
            RETURN matches;
        END IF;
    END LOOP;
END
$$;
