-- The tasks at these places, in their order: at most `most`, and no more once they hold `most_bytes`.
-- A NULL stands for each that is left over.
CREATE OR REPLACE FUNCTION taskwell.page(places tid[], most integer, most_bytes bigint)
RETURNS TABLE (n integer, task taskwell.task) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT p.n::integer, (SELECT t FROM taskwell.task t
                           WHERE t.ctid = p.place AND p.n <= most AND p.bytes_before < most_bytes)
      FROM (SELECT p.n, p.place, sum(size.bytes) OVER (ORDER BY p.n) - size.bytes AS bytes_before
              FROM unnest(places) WITH ORDINALITY p (place, n),
                   LATERAL (SELECT octet_length(t.draft) + coalesce(octet_length(t.progress), 0)
                                   + coalesce(octet_length(t.result), 0)
                                   + coalesce(octet_length(t.error_message), 0) AS bytes
                              FROM taskwell.task t WHERE t.ctid = p.place OFFSET 0) size) p
     ORDER BY p.n;
END
$$;
