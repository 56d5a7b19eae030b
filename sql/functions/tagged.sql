-- The tasks with this order id, or if that is NULL with these labels: in no order, of any tenant.
-- NULL if there are more than `most`.
CREATE OR REPLACE FUNCTION taskwell.tagged(of_order text, with_labels jsonb, most bigint)
RETURNS tid[] LANGUAGE plpgsql STABLE SET enable_bitmapscan = on AS $$
DECLARE
    places tid[];
BEGIN
    IF of_order IS NOT NULL THEN
        places := ARRAY(SELECT t.ctid FROM taskwell.task t WHERE t.order_id = of_order LIMIT most + 1);
    ELSE
        places := ARRAY(SELECT t.ctid FROM taskwell.task t WHERE t.labels @> with_labels LIMIT most + 1);
    END IF;
    RETURN CASE WHEN cardinality(places) <= most THEN places END;
END
$$;
