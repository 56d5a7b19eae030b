-- What daemons allow now. A stored task waits for settings that any daemon ever had (see targets.sql), but a schedule
-- whose ticks did that would pile them up, and send them all when the settings came back.

-- The daemons that run, or ran within the hour and so may only be restarting.
CREATE OR REPLACE FUNCTION taskwell.recent_instances()
RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT l.instance FROM taskwell.lease l WHERE l.ended_at IS NULL
                 UNION SELECT l.instance FROM taskwell.lease l WHERE l.ended_at > now() - interval '1 h');
END
$$;

CREATE OR REPLACE FUNCTION taskwell.note_allowances(
    own_instance text, targets taskwell.target[], permissions taskwell.permission[])
RETURNS void LANGUAGE plpgsql SET enable_seqscan = on SET enable_hashjoin = on AS $$
DECLARE
    recent CONSTANT text[] := taskwell.recent_instances();
    own CONSTANT taskwell.permission[] :=
        permissions || ARRAY(SELECT ('', t.kind, t.name)::taskwell.permission FROM unnest(targets) t);
BEGIN
    DELETE FROM taskwell.allowance a WHERE a.ctid = ANY (ARRAY(
        SELECT a.ctid FROM taskwell.allowance a WHERE a.instance <> ALL (recent || own_instance) FOR UPDATE SKIP LOCKED));
    DELETE FROM taskwell.allowance a
     USING (SELECT a.tenant, a.kind, a.pattern FROM taskwell.allowance a WHERE a.instance = own_instance
            EXCEPT SELECT * FROM unnest(own)) gone
     WHERE (a.tenant, a.kind, a.pattern, a.instance) = (gone.tenant, gone.kind, gone.pattern, own_instance);
    INSERT INTO taskwell.allowance SELECT *, own_instance FROM unnest(own) ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING;
END
$$;

-- Whether one of these daemons has the tenant, and lets it use that target. Only suppliers and commands are in the
-- settings by name. After a rewind a daemon may poll before it has said again what it allows, and then counts too.
CREATE OR REPLACE FUNCTION taskwell.is_still_allowed(of_tenant text, of_kind text, of_target text, instances text[])
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM taskwell.allowance p
         WHERE p.tenant = of_tenant AND p.kind = of_kind AND p.instance = ANY (instances)
           AND (of_kind NOT IN ('deliver', 'command') OR (taskwell.fits_pattern(of_target, p.pattern) AND EXISTS (
                SELECT FROM taskwell.allowance t
                 WHERE (t.tenant, t.kind, t.pattern, t.instance) = ('', of_kind, of_target, p.instance) OFFSET 0))))
        OR EXISTS (
        SELECT FROM taskwell.lease l WHERE l.ended_at IS NULL AND NOT EXISTS (
               SELECT FROM taskwell.allowance t
                WHERE (t.tenant, t.kind, t.pattern, t.instance) = ('', 'echo', '', l.instance) OFFSET 0));
END
$$;
