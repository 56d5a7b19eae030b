-- What became of some tasks of a bulk action, as a phrase that follows their number. The client and the console
-- both print it.
CREATE OR REPLACE FUNCTION taskwell.bulk_words(
    action text, outcome text, code text, detail text, state text, reason text, under_way boolean)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    stands CONSTANT text := CASE state WHEN 'Unknown' THEN 'in doubt' ELSE coalesce(lower(state), 'deleted') END
                            || coalesce(' (' || reason || ')', '');
BEGIN
    RETURN CASE outcome
        WHEN 'pending' THEN 'still to do, and ' || stands
        WHEN 'too_late' THEN CASE WHEN state IN ('Succeeded', 'Failed') THEN 'had ' ELSE 'had been ' END || stands
        WHEN 'unsure' THEN 'interrupted, so perhaps changed, and now ' || stands
        WHEN 'refused' THEN 'refused: ' || detail
        WHEN 'skipped' THEN 'skipped: ' || CASE code
            WHEN 'retried' THEN 'already retried, and now ' || stands
            WHEN 'rejected' THEN 'rejected by the supplier (a filter for the reason rejected takes them, as new orders)'
            WHEN 'withdrawn' THEN 'withdrawn (a filter for the reason withdrawn takes them)'
            WHEN 'abandoned' THEN 'abandoned by a person (a filter for the reason abandoned takes them)'
            WHEN 'stale' THEN 'stale, after a send, run or decision that may have worked (read the attempts, and decide one by one)'
            ELSE 'unsafe, as a task such as a refund may have undone it, or the supplier has since reported the order'
                 || ' (force them one by one)' END
        ELSE CASE
            WHEN action = 'cancel' AND state = 'Cancelled' THEN 'cancelled'
            WHEN action = 'cancel'
            THEN 'asked to stop, but ' || CASE WHEN state IN ('Running', 'Unknown') THEN 'still ' ELSE '' END || stands
            WHEN action = 'retry' THEN 'retried, and now ' || stands
            WHEN action = 'abandon' THEN 'abandoned'
            WHEN action = 'reject' THEN 'recorded as rejected'
            WHEN action = 'confirm' OR (action = 'query' AND state = 'Succeeded') THEN 'confirmed'
            WHEN action = 'query' AND state = 'Running' THEN 'being asked about'
            WHEN action = 'query' AND under_way THEN 'about to be asked about'
            WHEN action = 'query' AND state = 'Unknown' THEN 'still ' || stands
            WHEN action = 'query' THEN 'asked about, and now ' || stands
            WHEN under_way AND state <> 'Running' THEN 'about to go again'
            ELSE 'allowed to go again, and now ' || stands END END;
END
$$;
