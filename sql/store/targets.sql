-- What daemons have had in their settings. A task that any of them allowed waits for one that still does, while
-- a draft from SQL that none ever allowed is a mistake.
CREATE OR REPLACE FUNCTION taskwell.register(instance text, targets taskwell.target[], permissions taskwell.permission[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.target AS known (kind, name, doubtful)
    SELECT t.kind, t.name, t.doubtful FROM unnest(targets) t
     WHERE NOT EXISTS (SELECT FROM taskwell.target k
                        WHERE k.kind = t.kind AND k.name = t.name AND k.doubtful >= t.doubtful)
     ORDER BY 1, 2
        ON CONFLICT (kind, name) DO UPDATE SET doubtful = excluded.doubtful OR known.doubtful IS TRUE;
    INSERT INTO taskwell.permission SELECT * FROM unnest(permissions) ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING;
    IF FOUND THEN
        UPDATE taskwell.store SET roster = roster + 1 WHERE one;
    END IF;
    PERFORM taskwell.note_allowances(instance, targets, permissions);
END
$$;

CREATE OR REPLACE FUNCTION taskwell.fits_pattern(name text, pattern text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT name LIKE replace(replace(pattern, '_', '!_'), '*', '%') ESCAPE '!'
$$;

CREATE OR REPLACE FUNCTION taskwell.was_allowed(of_tenant text, of_kind text, of_target text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF of_kind = 'webhook' THEN -- a tenant may have all its endpoints or none
        RETURN EXISTS (SELECT FROM taskwell.permission p WHERE p.tenant = of_tenant AND p.kind = of_kind);
    END IF;
    RETURN EXISTS (
        SELECT FROM taskwell.target t, taskwell.permission p
         WHERE t.kind = of_kind AND t.name = of_target AND p.tenant = of_tenant AND p.kind = of_kind
           AND taskwell.fits_pattern(of_target, p.pattern));
END
$$;

-- Whether any daemon has held that a task of this target must not be repeated blindly, or none has said.
CREATE OR REPLACE FUNCTION taskwell.is_doubtful(of_kind text, of_target text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN of_target <> '' AND of_kind <> 'webhook'
       AND (SELECT t.doubtful FROM taskwell.target t WHERE t.kind = of_kind AND t.name = of_target) IS NOT FALSE;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.pause(of_kind text, of_target text, pausing boolean)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.target (kind, name, paused) VALUES (of_kind, of_target, pausing)
        ON CONFLICT (kind, name) DO UPDATE SET paused = pausing;
    UPDATE taskwell.store SET roster = roster + 1 WHERE one;
    PERFORM pg_notify('taskwell', '');
END
$$;

-- Nothing if the caller knows this version. Else each paused target, and each tenant that a daemon has had.
CREATE OR REPLACE FUNCTION taskwell.roster(known integer)
RETURNS TABLE (version integer, kind text, name text, tenant text) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT s.roster INTO version FROM taskwell.store s WHERE s.one;
    IF version <> known THEN
        RETURN QUERY SELECT version, t.kind, t.name, NULL::text FROM taskwell.target t WHERE t.paused;
        RETURN QUERY SELECT DISTINCT version, NULL::text, NULL::text, p.tenant FROM taskwell.permission p;
    END IF;
END
$$;
