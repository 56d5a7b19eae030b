-- Hands jobs to users' workers.

-- The levels of a queue that hold jobs to take. That takes as long as there are dead rows among them.
CREATE OR REPLACE FUNCTION taskwell.queue_levels(of_tenant text, of_queue text)
RETURNS taskwell.job_level[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    level taskwell.job_level := (0, 0, -32768, NULL);
    levels taskwell.job_level[] := '{}';
BEGIN
    LOOP
        SELECT 0, q.stage, q.priority, q.due_at INTO level FROM taskwell.ready q
         WHERE q.tenant = of_tenant AND q.kind = 'job' AND q.target = of_queue AND q.stage < 2
           AND (q.stage, q.priority) >= (level.stage, (level.priority + 1)::smallint)
         ORDER BY q.stage, q.priority, q.due_at LIMIT 1;
        EXIT WHEN NOT FOUND;
        levels := levels || level;
    END LOOP;
    RETURN levels;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.note_taker(k taskwell.take)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    k.worker := coalesce(k.worker, 'unnamed');
    PERFORM FROM taskwell.taker w
      WHERE w.tenant = k.tenant AND w.queue = k.queue AND w.name = k.worker
        AND w.seen_at BETWEEN now() - interval '5 s' AND now() + interval '5 s';
    IF NOT FOUND AND pg_try_advisory_xact_lock(hashtextextended(k.tenant || '/' || k.queue || '/' || k.worker, 1)) THEN
        INSERT INTO taskwell.taker VALUES (k.tenant, k.queue, k.worker, now())
            ON CONFLICT (tenant, queue, name) DO UPDATE SET seen_at = now();
    END IF;
END
$$;

-- Makes this request the only one under its take's id. False if a later one has come while it waited.
CREATE OR REPLACE FUNCTION taskwell.own_take(k taskwell.take)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(k.tenant || '/' || k.queue || '/' || k.id, 2));
    DELETE FROM taskwell.waiting_take w
     WHERE w.take = k.id AND w.tenant = k.tenant AND w.queue = k.queue AND (k.try = 'first' OR w.token = k.token);
    RETURN FOUND OR k.try = 'first';
END
$$;

-- Serves each take from the `known` levels with its `n`, or if it `looks_far`, from all that its queue has. Each
-- row says `what` it is:
--   job, again  a job that the take now holds, or held already
--   level       one that may have more, from `head` on
--   served      the levels not named are empty. `amount` is how long a far look took, in microseconds
--   replaced    a later request has the take's id
-- A request's `try` is its 'first', one after it was 'woken', or a 'further' one because none of the jobs that it got
-- could be handed out. A take holds only jobs that fit a reply of `most_bytes`, since a repeat has to show them all. It
-- gets no row if those before it have that much between them.
CREATE OR REPLACE FUNCTION taskwell.take_jobs(
    expects timestamptz, most_bytes bigint, takes taskwell.take[], known taskwell.job_level[])
RETURNS TABLE (n integer, what text, stage smallint, priority smallint, head timestamptz, amount bigint, token bigint,
               notify_allowed boolean, inputs text, id text, tenant text, target text, state text, request_id text,
               draft text, traceparent text, progress text, runs integer) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    lease_time CONSTANT bigint := taskwell.lease_time(taskwell.steady(expects));
    k taskwell.take;
    levels taskwell.job_level[];
    level taskwell.job_level;
    place tid;
    fence integer;
    placed_at timestamptz;
    follows boolean;
    fills boolean;
    places tid[];
    ids text[];
    request_ids text[];
    fences integer[];
    placings timestamptz[];
    missing integer;
    began timestamptz;
    far_us bigint;
    bytes bigint := 0;
    full_at bigint;
BEGIN
    FOREACH k IN ARRAY takes LOOP
        EXIT WHEN bytes >= most_bytes;
        n := k.n;
        tenant := k.tenant;
        target := k.queue;
        draft := NULL;
        inputs := NULL;
        IF k.try = 'first' THEN
            PERFORM taskwell.note_taker(k);
        END IF;
        IF (CASE WHEN k.id IS NOT NULL AND k.try <> 'further' THEN NOT taskwell.own_take(k) END) THEN
            what := 'replaced';
            RETURN NEXT;
            CONTINUE;
        END IF;

        IF k.id IS NOT NULL AND k.try = 'first' THEN
            what := 'again';
            FOR token, amount, notify_allowed, inputs, id, state, request_id, draft, traceparent, progress, runs IN
                WITH again AS (
                    UPDATE taskwell.held h SET known = true, ends_us = lease_time + h.lease_us
                     WHERE h.take = k.id AND (h.tenant = k.tenant AND h.queue = k.queue) IS TRUE
                    RETURNING h.id, h.token, h.lease_us)
                SELECT h.token, h.lease_us, taskwell.may_notify(t.id, t.tenant), taskwell.job_inputs(t.id, t.tenant), t.id,
                       t.state, t.request_id, t.draft, t.traceparent, t.progress, t.runs
                  FROM again h, LATERAL (SELECT * FROM taskwell.job t WHERE t.id = h.id AND t.tenant = k.tenant OFFSET 0) t
            LOOP
                bytes := bytes + taskwell.job_size(id, draft, inputs, false);
                RETURN NEXT;
            END LOOP;
            CONTINUE WHEN FOUND;
        END IF;

        far_us := NULL;
        IF EXISTS (SELECT FROM taskwell.paused_queue p WHERE p.tenant = k.tenant AND p.name = k.queue) THEN
            levels := '{}';
        ELSIF k.looks_far THEN
            began := clock_timestamp();
            levels := taskwell.queue_levels(k.tenant, k.queue);
            far_us := date_part('epoch', clock_timestamp() - began) * 1e6;
        ELSE
            levels := ARRAY(SELECT l FROM unnest(known) l WHERE l.n = k.n);
        END IF;

        missing := k.wanted;
        full_at := bytes + most_bytes;
        token := k.token;
        amount := k.lease_us;
        state := 'Queued';
        IF cardinality(levels) > 1 THEN
            levels := ARRAY(SELECT l FROM unnest(levels) l ORDER BY l.priority DESC, l.head);
        END IF;
        FOREACH level IN ARRAY levels LOOP
            head := level.head;
            IF missing > 0 AND bytes <= full_at THEN
                what := 'job';
                places := '{}';
                ids := '{}';
                request_ids := '{}';
                fences := '{}';
                placings := '{}';
                FOR place, head, fence, placed_at, follows, fills, notify_allowed, id, request_id, draft, traceparent,
                    progress, runs IN
                    SELECT q.ctid, q.due_at, t.fence, t.placed_at, t.follows, t.fills,
                           t.request_id IS NULL AND t.notify IS NOT NULL AND taskwell.may_notify(t.id, t.tenant),
                           t.id, t.request_id, t.draft, t.traceparent, t.progress, t.runs
                      FROM taskwell.ready q JOIN taskwell.task t ON taskwell.same_id(t.id, q.id) AND t.tenant = k.tenant
                     WHERE (q.tenant, q.kind, q.target, q.stage, q.priority)
                         = (k.tenant, 'job', k.queue, level.stage, level.priority) AND q.due_at >= level.head
                       AND t.state = 'Queued' AND (t.deadline <= now()) IS NOT TRUE
                     ORDER BY q.due_at LIMIT missing FOR UPDATE OF q SKIP LOCKED
                LOOP
                    inputs := CASE WHEN follows THEN taskwell.job_inputs(id, tenant) END;
                    bytes := bytes + least(taskwell.job_size(id, draft, inputs, fills), most_bytes);
                    EXIT WHEN bytes > full_at;
                    places := places || place;
                    ids := ids || id;
                    request_ids := request_ids || request_id;
                    fences := fences || fence;
                    placings := placings || placed_at;
                    RETURN NEXT;
                END LOOP;
                draft := NULL;
                inputs := NULL;
                CONTINUE WHEN NOT FOUND;

                DELETE FROM taskwell.ready q WHERE q.ctid = ANY (places);
                INSERT INTO taskwell.held (token, lease_us, ends_us, taken_at, placed_at, fence, known, id, tenant,
                                           queue, take, worker, run, request_id)
                SELECT k.token, k.lease_us, lease_time + k.lease_us, now(), j.placed_at, j.fence, false, j.id,
                       k.tenant, k.queue, k.id, k.worker, k.run, j.request_id
                  FROM unnest(ids, fences, placings, request_ids) j (id, fence, placed_at, request_id);
                missing := missing - cardinality(ids);
                CONTINUE WHEN missing > 0 AND bytes <= full_at;
            END IF;
            what := 'level';
            stage := level.stage;
            priority := level.priority;
            RETURN NEXT;
        END LOOP;

        IF k.id IS NOT NULL AND k.waits AND missing = k.wanted THEN
            INSERT INTO taskwell.waiting_take VALUES (k.id, k.tenant, k.queue, k.token, now()) ON CONFLICT DO NOTHING;
        END IF;
        what := 'served';
        amount := far_us;
        RETURN NEXT;
    END LOOP;
END
$$;

-- The most that a job adds to a reply: see job_write_taken(). A fill copies results to at most 100 places, up to 1 MiB.
CREATE OR REPLACE FUNCTION taskwell.job_size(id text, draft text, inputs text, fills boolean)
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT 1536 + octet_length(id) + octet_length(draft) + coalesce(octet_length(inputs), 0)
           + CASE WHEN fills THEN least(100 * octet_length(inputs), 1 << 20) ELSE 0 END
$$;

-- The results that a job is given, or NULL if they are more than 8 MiB. With no more, any one job fits a reply.
CREATE OR REPLACE FUNCTION taskwell.job_inputs(task_id text, task_tenant text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_bytes CONSTANT integer := 8 << 20;
    inputs text;
BEGIN
    IF (SELECT coalesce(sum(octet_length(a.result)), 0) FROM taskwell.awaited a
         WHERE a.child = task_id AND a.tenant = task_tenant) <= most_bytes THEN
        inputs := coalesce(taskwell.inputs(task_id, task_tenant), '{}');
    END IF;
    RETURN CASE WHEN octet_length(inputs) <= most_bytes THEN inputs END;
END
$$;

-- Whether some daemon has allowed the task's `notify`.
CREATE OR REPLACE FUNCTION taskwell.may_notify(task_id text, task_tenant text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT t.notify IS NOT NULL AND taskwell.was_allowed(t.tenant, 'deliver', t.notify)
              FROM taskwell.task t WHERE t.id = task_id AND t.tenant = task_tenant);
END
$$;

-- Puts back in the queue, as never begun, jobs that no reply has told a worker of. With no `id`, that is all those
-- with the token, which are slower to find. Returns each that has ended instead, since it was cancelled.
CREATE OR REPLACE FUNCTION taskwell.give_back(
    lease_id bigint, commit_number bigint, expects timestamptz, jobs taskwell.unsent[])
RETURNS SETOF taskwell.shown LANGUAGE plpgsql AS $$
DECLARE
    whole_takes CONSTANT bigint[] := ARRAY(SELECT j.token FROM unnest(jobs) j WHERE j.id IS NULL);
    steps taskwell.step[];
BEGIN
    WITH gone AS (
        DELETE FROM taskwell.held h
         USING (SELECT j.tenant, j.token, j.id FROM unnest(jobs) j WHERE j.id IS NOT NULL
                UNION ALL
                SELECT o.tenant, o.token, o.id FROM taskwell.held o WHERE whole_takes <> '{}' AND o.token = ANY (whole_takes)) j
         WHERE taskwell.same_id(h.id, j.id) AND h.tenant = j.tenant AND h.token = j.token AND NOT h.known
        RETURNING h.id, h.tenant)
    SELECT array_agg(taskwell.step_of(t)) INTO steps
      FROM gone JOIN taskwell.task t ON taskwell.same_id(t.id, gone.id) AND t.tenant = gone.tenant;
    IF steps IS NULL THEN
        RETURN;
    END IF;
    PERFORM taskwell.save(expects, steps);
    INSERT INTO taskwell.lease_commit (lease, number, part, made_at, left_ids, left_tenants) -- as in move_jobs()
    SELECT lease_id, commit_number, -4, now(), array_agg(s.id), array_agg(s.tenant) FROM unnest(steps) s;
    RETURN QUERY SELECT t.* FROM unnest(steps) s JOIN taskwell.shown t ON taskwell.same_id(t.id, s.id) AND t.tenant = s.tenant
                  WHERE t.finished_at IS NOT NULL;
END
$$;
