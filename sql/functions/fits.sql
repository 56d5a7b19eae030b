-- Whether a task, or a whole shelf of them, passes the parts of a filter that follow its own four values.
CREATE OR REPLACE FUNCTION taskwell.fits(
    lane text, state text, reason text, undue boolean,
    in_state text, of_kind text, to_supplier text, for_reason text, needs_person boolean)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (in_state IS NULL OR state = in_state)
       AND (of_kind IS NULL OR split_part(lane, '/', 1) = of_kind)
       AND (to_supplier IS NULL OR lane = 'deliver/' || to_supplier)
       AND (for_reason IS NULL OR reason = for_reason)
       AND (NOT needs_person OR (state = 'Unknown' AND undue))
$$;
