-- What the API does to endpoints. Each function returns the endpoint as it then is, or nothing if there is none.

-- Drawn, not counted, so that none comes again after a rewind or a delete. Never 0.
CREATE OR REPLACE FUNCTION taskwell.new_revision()
RETURNS bigint LANGUAGE sql AS $$
    SELECT hashtextextended(gen_random_uuid()::text, 0) | 1
$$;

CREATE OR REPLACE FUNCTION taskwell.new_epoch()
RETURNS integer LANGUAGE sql AS $$
    SELECT hashtext(gen_random_uuid()::text) | 1
$$;

CREATE OR REPLACE FUNCTION taskwell.read_endpoint(of_tenant text, of_name text)
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM taskwell.endpoint_shown e WHERE e.tenant = of_tenant AND e.name = of_name;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.list_endpoints(of_tenant text, passed text, most integer, of_account text)
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF of_account IS NULL THEN
        RETURN QUERY SELECT * FROM taskwell.endpoint_shown e WHERE e.tenant = of_tenant AND e.name > passed
                      ORDER BY e.name LIMIT most;
    ELSE
        RETURN QUERY SELECT s.* FROM taskwell.endpoints_of(of_tenant, of_account, passed, most) e,
                                     taskwell.read_endpoint(of_tenant, e.name) s;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.endpoints_of(of_tenant text, of_account text, passed text, most integer)
RETURNS SETOF taskwell.endpoint LANGUAGE sql STABLE AS $$
    SELECT * FROM taskwell.endpoint e
     WHERE e.tenant COLLATE "POSIX" = of_tenant AND e.account COLLATE "POSIX" = of_account
       AND e.name COLLATE "POSIX" > passed
     ORDER BY e.name COLLATE "POSIX" LIMIT most
$$;

-- Leaves one of another account as it is. One that exists keeps its secret and its state.
CREATE OR REPLACE FUNCTION taskwell.put_endpoint(
    of_tenant text, of_name text, of_account text, new_definition text, new_secret text, new_headers text,
    new_spacing_us bigint, new_disable_after_us bigint, new_events text[])
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.endpoint AS e (
        tenant, name, account, definition, secret, headers, spacing_us, disable_after_us, events, patterns, created_at,
        updated_at, revision, epoch, state, uid)
    VALUES (of_tenant, of_name, coalesce(of_account, ''), new_definition, new_secret, new_headers, new_spacing_us,
            new_disable_after_us, new_events,
            ARRAY(SELECT replace(regexp_replace(pattern, '[\\%_]', '\\\&', 'g'), '*', '%') FROM unnest(new_events) pattern),
            now(), now(), taskwell.new_revision(), taskwell.new_epoch(), 'enabled', gen_random_uuid())
        ON CONFLICT (tenant, name) DO UPDATE
       SET definition = excluded.definition, headers = excluded.headers, spacing_us = excluded.spacing_us,
           disable_after_us = excluded.disable_after_us, events = excluded.events, patterns = excluded.patterns,
           updated_at = now(), revision = excluded.revision,
           (epoch, failing_since) = ( -- what failed at one URL says nothing of another
               SELECT CASE WHEN moved THEN excluded.epoch ELSE e.epoch END, CASE WHEN NOT moved THEN e.failing_since END
                 FROM (SELECT e.state <> 'disabled'
                              AND e.definition::json ->> 'url' <> new_definition::json ->> 'url' AS moved) url)
     WHERE e.account = excluded.account;
    RETURN QUERY SELECT * FROM taskwell.read_endpoint(of_tenant, of_name);
END
$$;

-- Returns it as it was. close_deliveries() ends what waits for it.
CREATE OR REPLACE FUNCTION taskwell.delete_endpoint(of_tenant text, of_name text)
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM taskwell.endpoint e WHERE e.tenant = of_tenant AND e.name = of_name FOR UPDATE;
    IF FOUND THEN
        RETURN QUERY SELECT * FROM taskwell.read_endpoint(of_tenant, of_name);
        DELETE FROM taskwell.endpoint e WHERE e.tenant = of_tenant AND e.name = of_name;
        INSERT INTO taskwell.endpoint_to_close VALUES (of_tenant, of_name) ON CONFLICT DO NOTHING;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.pause_endpoint(of_tenant text, of_name text)
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql AS $$
BEGIN
    UPDATE taskwell.endpoint e SET state = 'paused', updated_at = now(), revision = taskwell.new_revision()
     WHERE e.tenant = of_tenant AND e.name = of_name AND e.state = 'enabled';
    RETURN QUERY SELECT * FROM taskwell.read_endpoint(of_tenant, of_name);
END
$$;

CREATE OR REPLACE FUNCTION taskwell.resume_endpoint(of_tenant text, of_name text)
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql AS $$
BEGIN
    UPDATE taskwell.endpoint e
       SET state = 'enabled', disabled_at = NULL, disabled_reason = NULL, failing_since = NULL, last_failure = NULL,
           last_failure_at = NULL, updated_at = now(), revision = taskwell.new_revision(), epoch = taskwell.new_epoch()
     WHERE e.tenant = of_tenant AND e.name = of_name;
    RETURN QUERY SELECT * FROM taskwell.read_endpoint(of_tenant, of_name);
END
$$;

-- Earlier old secrets go on signing, up to four in all, so that a repeated request locks no receiver out. None
-- outlasts the new overlap. Without a `new_secret` that is all that changes.
CREATE OR REPLACE FUNCTION taskwell.rotate_endpoint(of_tenant text, of_name text, new_secret text, overlap_us bigint)
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql AS $$
DECLARE
    steady CONSTANT timestamptz := taskwell.steady(NULL);
    ends_at CONSTANT timestamptz := steady + overlap_us * interval '1 us';
BEGIN
    UPDATE taskwell.endpoint e
       SET secret = coalesce(new_secret, e.secret), updated_at = now(), revision = taskwell.new_revision(),
           (old_secrets, old_secrets_until) = (
               SELECT coalesce(array_agg(o.secret), '{}'), coalesce(array_agg(least(o.until, ends_at)), '{}')
                 FROM (SELECT * FROM unnest(e.secret || e.old_secrets, ends_at || e.old_secrets_until) o (secret, until)
                        WHERE least(o.until, ends_at) > steady AND (new_secret IS NOT NULL OR o.secret <> e.secret) LIMIT 4) o)
     WHERE e.tenant = of_tenant AND e.name = of_name;
    RETURN QUERY SELECT * FROM taskwell.read_endpoint(of_tenant, of_name);
END
$$;

-- Stores values that were encrypted anew, and returns the next endpoints of any tenant.
CREATE OR REPLACE FUNCTION taskwell.reseal(passed_tenant text, passed_name text, most integer, fresh taskwell.resealed[])
RETURNS SETOF taskwell.endpoint_shown LANGUAGE plpgsql AS $$
DECLARE
    one taskwell.resealed;
BEGIN
    FOREACH one IN ARRAY fresh LOOP
        UPDATE taskwell.endpoint e
           SET secret = CASE e.secret WHEN one.old THEN one.new ELSE e.secret END,
               headers = CASE e.headers WHEN one.old THEN one.new ELSE e.headers END,
               old_secrets = array_replace(e.old_secrets, one.old, one.new)
         WHERE e.tenant = one.tenant AND e.name = one.name;
    END LOOP;
    RETURN QUERY SELECT * FROM taskwell.endpoint_shown e WHERE (e.tenant, e.name) > (passed_tenant, passed_name)
                  ORDER BY e.tenant, e.name LIMIT most;
END
$$;
