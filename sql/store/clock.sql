-- Steady time: the wall clock without the steps that daemons have seen it take. A step is known here only a
-- moment after a worker sees it, so a worker says what it `expects`, and is believed where the two are far apart.
CREATE OR REPLACE FUNCTION taskwell.steady(expects timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    steady timestamptz;
BEGIN
    SELECT now() + (s.lost_us - s.gained_us) * interval '1 us' INTO steady FROM taskwell.store s WHERE s.one;
    RETURN CASE WHEN steady NOT BETWEEN expects - interval '1 s' AND expects + interval '1 s' THEN expects
                ELSE steady END;
END
$$;

-- Workers that saw the same step report nearly the same totals, so it is counted once.
CREATE OR REPLACE FUNCTION taskwell.note_steps(gained bigint, lost bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE taskwell.store s SET gained_us = greatest(s.gained_us, gained), lost_us = greatest(s.lost_us, lost)
     WHERE s.one AND (s.gained_us < gained OR s.lost_us < lost);
END
$$;
