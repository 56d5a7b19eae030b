-- Schedules, and what their ticks need to know: when the store was last rewound, and what daemons allow now.

-- When a schedule's ticks are: each multiple of `every_us`, or else by a cron line. Bit n of a set stands for the
-- value n, and bit 0 of `days` for a month's last.
CREATE TYPE taskwell.timing AS (
    every_us bigint, time_zone text, minutes bigint, hours bigint, days bigint, months bigint, weekdays bigint,
    either_day boolean);

CREATE TABLE taskwell.schedule (
    created_at    timestamptz NOT NULL,
    updated_at    timestamptz NOT NULL,
    next_tick     timestamptz, -- NULL while it is paused, like the next
    planned_from  timestamptz, -- the time that `next_tick` is the first after
    last_tick     timestamptz, -- that made a task
    last_skipped  timestamptz, -- the latest tick, if it made none
    skips_overlap boolean NOT NULL,
    tenant        text COLLATE "C",
    name          text COLLATE "C",
    cron          text,
    timing        taskwell.timing NOT NULL,
    spent         tstzmultirange NOT NULL DEFAULT '{}', -- no tick in these times is made, whatever the clock does
    task          text COMPRESSION lz4 NOT NULL,        -- as it was put
    pieces        text[] COMPRESSION lz4 NOT NULL,      -- a tick's draft is these, with its id between each two
    PRIMARY KEY (tenant, name)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);
CREATE INDEX schedule_due ON taskwell.schedule (next_tick) WHERE next_tick IS NOT NULL;
CREATE INDEX schedule_planned ON taskwell.schedule (planned_from) WHERE planned_from IS NOT NULL;

-- Spares each new schedule a count of all the others.
CREATE TABLE taskwell.schedule_count (tenant text COLLATE "C" PRIMARY KEY, schedules integer NOT NULL);

CREATE TYPE taskwell.shown_schedule AS (
    name text, cron text, time_zone text, every_us bigint, task text, paused boolean, skips_overlap boolean,
    next_us text, last_tick timestamptz, last_id text, last_state text, last_skipped timestamptz,
    created_at timestamptz, updated_at timestamptz);

-- Each daemon's latest settings: its permissions, and under the empty tenant its targets.
CREATE TABLE taskwell.allowance (
    tenant   text COLLATE "C",
    kind     text COLLATE "C",
    pattern  text COLLATE "C",
    instance text,
    PRIMARY KEY (tenant, kind, pattern, instance)
);

ALTER TABLE taskwell.store ADD rewound_at timestamptz;
ALTER TABLE taskwell.expiry ADD refusal text; -- set for a tick that is to fail at once, and then says why

DROP FUNCTION IF EXISTS taskwell.register;
