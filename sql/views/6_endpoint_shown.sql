-- What a worker reads of an endpoint.
CREATE OR REPLACE VIEW taskwell.endpoint_shown AS
SELECT e.tenant, e.name, e.uid::text, nullif(e.account, '') AS account, e.definition,
       CASE e.state WHEN 'enabled' THEN 0 WHEN 'paused' THEN 1 ELSE 2 END AS state, e.disabled_reason, e.last_failure,
       e.disabled_at, e.failing_since + (now() - clock.steady) AS failing_since, e.last_failure_at, e.created_at,
       e.updated_at, e.secret, old.secrets AS old_secrets, e.headers,
       ceil(extract(epoch FROM old.until - clock.steady) * 1000000)::bigint AS old_secret_lasts_us,
       e.spacing_us, e.revision, e.epoch
  FROM taskwell.endpoint e,
       LATERAL (SELECT (SELECT now() + (s.lost_us - s.gained_us) * interval '1 us' FROM taskwell.store s WHERE s.one)
                    AS steady) clock,
       LATERAL (SELECT string_agg(o.secret, ' ') AS secrets, min(o.until) AS until
                  FROM unnest(e.old_secrets, e.old_secrets_until) o (secret, until)
                 WHERE e.old_secrets <> '{}' AND o.until > clock.steady) old;
