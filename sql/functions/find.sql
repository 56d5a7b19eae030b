-- The newest `wanted` tasks that pass a filter and come after the cursor. NULL matches anything.
--
-- It walks back in time over the shelves that can hold a match. A shelf answers for all of a filter but order
-- ids and labels, so without those one step is enough. Their own indexes know no order, and help only if they
-- hold few matches. So the walk and the index take turns, each with a larger budget than the last.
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
    depth integer := CASE WHEN with_labels IS NULL THEN wanted ELSE 4 * wanted + 500 END;
    ask_index boolean := of_order IS NOT NULL;
    candidates tid[];
    complete boolean := false; -- no match is left beyond the candidates
    matches tid[] := '{}';
BEGIN
    LOOP
        IF in_state = 'Running' THEN
            candidates := ARRAY(SELECT t.ctid FROM taskwell.lease l, taskwell.running(l) r, LATERAL (
                                    SELECT t.ctid FROM taskwell.task t WHERE t.id = r.id AND t.tenant = r.tenant
                                    OFFSET 0) t);
            complete := true;
        ELSIF ask_index THEN
            candidates := taskwell.tagged(of_order, with_labels, 32 * depth::bigint);
            complete := candidates IS NOT NULL;
        END IF;

        IF NOT complete THEN
            shelves := coalesce(shelves, ARRAY(
                SELECT s FROM taskwell.shelves(of_tenant) s
                 WHERE taskwell.fits(s.lane, coalesce(s.detour::text, 'Succeeded'), s.reason, s.undue,
                                     in_state, of_kind, to_supplier, for_reason, needs_person)));
            depth := CASE WHEN ask_index THEN least(16 * depth, 1000000) ELSE depth END;
            horizon := coalesce(taskwell.horizon(shelves, earliest, before, depth), earliest);
            candidates := ARRAY(SELECT e.place FROM unnest(shelves) s, taskwell.shelved(s, horizon, before) e);
            complete := horizon = earliest;
            before := horizon;
            ask_index := of_order IS NOT NULL OR with_labels IS NOT NULL;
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
