-- Endpoints: the webhook receivers of a tenant's customers.

ALTER TABLE taskwell.task ADD account text COLLATE "C"; -- of an event and its deliveries
ALTER TYPE taskwell.new_task ADD ATTRIBUTE account text;

CREATE TYPE taskwell.endpoint_state AS ENUM ('enabled', 'paused', 'disabled');

-- The three columns of secrets are encrypted by the daemon.
CREATE TABLE taskwell.endpoint (
    created_at        timestamptz NOT NULL,
    updated_at        timestamptz NOT NULL,
    disabled_at       timestamptz,
    failing_since     timestamptz,     -- in steady time; no call has succeeded since
    last_failure_at   timestamptz,
    revision          bigint NOT NULL, -- drawn anew at each change that a delivery would notice
    spacing_us        bigint NOT NULL, -- its `rate`
    disable_after_us  bigint,
    epoch             integer NOT NULL, -- drawn anew when workers are to forget its failures
    state             taskwell.endpoint_state NOT NULL,
    uid               uuid NOT NULL,    -- tells it from an earlier endpoint with its name
    tenant            text COLLATE "C",
    name              text COLLATE "C",
    account           text COLLATE "C" NOT NULL, -- empty for none
    events            text[] NOT NULL,
    patterns          text[] NOT NULL, -- the same, for LIKE
    definition        text NOT NULL,   -- JSON, as the API shows it
    disabled_reason   text,
    last_failure      text,
    secret            text NOT NULL,
    old_secrets       text[] NOT NULL DEFAULT '{}',
    old_secrets_until timestamptz[] NOT NULL DEFAULT '{}', -- in steady time
    headers           text,
    PRIMARY KEY (tenant, name),
    CONSTRAINT endpoint_says_why_it_is_disabled CHECK ((state = 'disabled') = (disabled_reason IS NOT NULL))
) WITH (fillfactor = 80);

-- As with the task's indexes, only a query that spells the collation can use these.
CREATE INDEX endpoint_of_account ON taskwell.endpoint (tenant COLLATE "POSIX", account COLLATE "POSIX", name COLLATE "POSIX");
CREATE INDEX task_by_account ON taskwell.task (tenant COLLATE "POSIX", account COLLATE "POSIX", created_at)
    WHERE account IS NOT NULL;

-- What waits for an endpoint that is deleted or disabled.
CREATE INDEX later_for_endpoint ON taskwell.later (target COLLATE "POSIX", tenant COLLATE "POSIX") WHERE kind = 'webhook';
CREATE INDEX blocked_for_endpoint ON taskwell.blocked (target COLLATE "POSIX", tenant COLLATE "POSIX")
    WHERE kind = 'webhook';

-- Those for which some may still wait.
CREATE TABLE taskwell.endpoint_to_close (tenant text COLLATE "C", name text COLLATE "C", PRIMARY KEY (tenant, name));

CREATE TYPE taskwell.endpoint_seen AS (n integer, tenant text, name text, revision bigint);
CREATE TYPE taskwell.endpoint_calls AS (
    tenant text, name text, uid text, revision bigint, succeeded boolean, failure text, gone boolean,
    failing_since timestamptz);
CREATE TYPE taskwell.weighed_demand AS (
    n integer, tenant text, kind text, target text, revision bigint, stage smallint, priority smallint, since timestamptz,
    wanted integer, newest boolean, opening text);
CREATE TYPE taskwell.resealed AS (tenant text, name text, old text, new text);

-- The next stretch of a fan-out or a replay. `passed` is where the last one ended.
CREATE TYPE taskwell.stretch AS (
    n integer, id text, tenant text, fence integer, most integer, passed text, endpoint text, type text, key text,
    since timestamptz, until timestamptz, everything boolean);
