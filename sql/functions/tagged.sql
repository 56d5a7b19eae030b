-- Up to `most` tasks with this order id, or if that is NULL with these labels: in no order, of any tenant.
CREATE OR REPLACE FUNCTION taskwell.tagged(of_order text, with_labels jsonb, most bigint)
RETURNS tid[] LANGUAGE plpgsql STABLE SET enable_bitmapscan = on AS $$
BEGIN
    IF of_order IS NOT NULL THEN
        RETURN ARRAY(SELECT t.ctid FROM taskwell.task t WHERE t.order_id = of_order LIMIT most);
    END IF;
    RETURN ARRAY(SELECT t.ctid FROM taskwell.task t WHERE t.labels @> with_labels LIMIT most);
END
$$;
