-- Those of these tasks that name one which is not stored. In `one_batch` a task may also name one that comes before it,
-- unless that is refused too, or has the id of a different task. The lock keeps retention away, and nothing else.
CREATE OR REPLACE FUNCTION taskwell.orphans(tasks taskwell.new_task[], one_batch boolean)
RETURNS SETOF taskwell.inserted LANGUAGE plpgsql AS $$
DECLARE
    draft record;
    named text;
    earlier jsonb := '{}'; -- for each id, whether the first draft that has it is good
    refused taskwell.inserted;
BEGIN
    FOR draft IN
        SELECT t.id, t.tenant, t.arrival, ARRAY(SELECT json_object_keys(t.after::json)) AS parents,
               ARRAY(SELECT k FROM json_object_keys(t.after::json) k WHERE EXISTS (
                         SELECT FROM taskwell.task p WHERE p.id = k AND p.tenant = t.tenant FOR KEY SHARE)) AS stored,
               (SELECT taskwell.same_draft(o.draft, t.draft) FROM taskwell.task o
                 WHERE one_batch AND o.id = t.id AND o.tenant = t.tenant) AS is_repeat
          FROM unnest(tasks) t WHERE one_batch OR t.after IS NOT NULL ORDER BY t.arrival
    LOOP
        refused := NULL;
        FOREACH named IN ARRAY draft.parents LOOP
            CONTINUE WHEN coalesce((earlier -> named)::boolean, named = ANY (draft.stored));
            refused.refusal := 'invalid_task';
            refused.detail := format('field "after" names the task %s, which %s', to_json(named),
                                     CASE WHEN earlier ? named THEN 'was refused' ELSE 'does not exist' END);
            refused.arrival := draft.arrival;
            refused.id := draft.id;
            refused.tenant := draft.tenant;
            RETURN NEXT refused;
            EXIT;
        END LOOP;
        IF one_batch AND (earlier -> draft.id)::boolean IS NOT TRUE THEN
            earlier := earlier || jsonb_build_object(draft.id, coalesce(draft.is_repeat, refused.id IS NULL));
        END IF;
    END LOOP;
END
$$;

-- insert() for tasks that may have `after`, `sequence` or a deadline. Their `arrival` says in which order they came.
-- Beside those that are new it returns the orphans(), with their `refusal`. Unless they are `one_batch`, it says what
-- each is `waiting_for`.
--
-- The user's own transaction passes false for `weighs`. It then takes no lock that a worker would wait for, and leaves
-- all decisions for review.
CREATE OR REPLACE FUNCTION taskwell.insert_in_flow(
    made_at timestamptz, expects timestamptz, tasks taskwell.new_task[], weighs boolean DEFAULT true,
    one_batch boolean DEFAULT true)
RETURNS SETOF taskwell.inserted LANGUAGE plpgsql AS $$
DECLARE
    one taskwell.inserted;
    refused integer[];
    drafts jsonb; -- by "tenant/id", what insert() does not return of the first to come
    new taskwell.inserted[];
    children taskwell.named[];
    places taskwell.place[];
    sequences taskwell.named[];
    busy integer[];
BEGIN
    IF EXISTS (SELECT FROM unnest(tasks) t WHERE t.after IS NOT NULL) THEN
        FOR one IN SELECT * FROM taskwell.orphans(tasks, one_batch AND cardinality(tasks) > 1) LOOP
            refused := refused || coalesce(one.arrival, 0);
            RETURN NEXT one;
        END LOOP;
    END IF;
    IF refused IS NOT NULL THEN
        tasks := ARRAY(SELECT t FROM unnest(tasks) t WHERE coalesce(t.arrival, 0) <> ALL (refused));
    END IF;

    SELECT jsonb_object_agg(t.tenant || '/' || t.id, jsonb_build_object('arrival', coalesce(t.arrival, 0), 'after', t.after::jsonb)
                            ORDER BY t.arrival DESC),
           array_agg((t.sequence, t.tenant)::taskwell.named) FILTER (WHERE t.sequence IS NOT NULL)
      INTO drafts, sequences FROM unnest(tasks) t;
    IF weighs AND sequences IS NOT NULL THEN
        busy := taskwell.lock_sequences(sequences);
    END IF;

    -- One that finds its sequence idle takes the turn at once. Any other will be handed it by the one ahead.
    WITH stored AS (
        SELECT i.*, (drafts -> (i.tenant || '/' || i.id) -> 'arrival')::integer AS arrival,
               nullif(drafts -> (i.tenant || '/' || i.id) -> 'after', 'null') AS after
          FROM taskwell.insert(made_at, true, expects, tasks) i
    ), judged AS MATERIALIZED (
        SELECT s.*, weighs AND s.sequence IS NOT NULL AND s.after IS NULL AND s.is_first
                    AND taskwell.lock_of(s.sequence, s.tenant) <> ALL (busy)
                    AND NOT EXISTS (SELECT FROM taskwell.turn h WHERE h.sequence = s.sequence AND h.tenant = s.tenant OFFSET 0)
                    AND NOT EXISTS (SELECT FROM taskwell.blocked b WHERE b.sequence = s.sequence AND b.tenant = s.tenant OFFSET 0)
                    AS goes
          FROM (SELECT s.*, row_number() OVER (PARTITION BY s.sequence COLLATE "C", s.tenant COLLATE "C" ORDER BY s.arrival) = 1
                            AS is_first FROM stored s) s
    ), turns AS (
        INSERT INTO taskwell.turn (sequence, tenant, id, created_at) SELECT s.sequence, s.tenant, s.id, made_at FROM judged s WHERE s.goes
    ), blocked AS (
        INSERT INTO taskwell.blocked (submit, arrival, awaits, sequence, due_at, created_at, stage, priority, by_wall,
                                      tenant, kind, target, id, reason)
        SELECT (SELECT nextval('taskwell.submit_number')), s.arrival, s.after IS NOT NULL, s.sequence,
               (s.blocked).due_at, made_at, (s.blocked).stage, (s.blocked).priority, (s.blocked).by_wall, s.tenant,
               (s.blocked).kind, (s.blocked).target, s.id, (s.blocked).reason
          FROM judged s WHERE (s.blocked).id IS NOT NULL AND NOT s.goes
    ), dependencies AS (
        INSERT INTO taskwell.dependency (condition, parent, tenant, child, named, stands_for)
        SELECT d.condition, p.first_try, p.tenant, d.child, p.named, p.latest_try
          FROM (SELECT a.key AS named, s.tenant, taskwell.first_try(a.key), taskwell.latest_try(a.key, s.tenant),
                       array_agg(a.value::taskwell.condition) AS conditions, array_agg(s.id) AS children
                  FROM judged s, jsonb_each_text(s.after) a WHERE s.after IS NOT NULL GROUP BY 1, 2) p,
               unnest(p.conditions, p.children) d (condition, child)
    ), expiries AS (
        INSERT INTO taskwell.expiry (deadline, tenant, id)
        SELECT s.deadline, s.tenant, s.id FROM judged s WHERE s.deadline IS NOT NULL AND s.started_at IS NULL
            ON CONFLICT DO NOTHING)
    SELECT array_agg((NULL, NULL, NULL, s.id, s.tenant, s.head, made_at, now(), s.started_at, s.next_run_at, s.deadline,
                      CASE WHEN (s.blocked).id IS NOT NULL AND NOT s.goes THEN '[]' END)::taskwell.inserted),
           array_agg((s.id, s.tenant)::taskwell.named) FILTER (WHERE s.after IS NOT NULL),
           array_agg(s.blocked) FILTER (WHERE s.goes)
      INTO new, children, places FROM judged s;

    IF places IS NOT NULL THEN
        PERFORM taskwell.enqueue(places);
    END IF;
    IF children IS NOT NULL THEN
        PERFORM CASE WHEN weighs THEN taskwell.weigh_quietly(children, true) ELSE taskwell.review_children(children) END;
    END IF;
    IF NOT weighs AND sequences IS NOT NULL AND new IS NOT NULL THEN
        PERFORM taskwell.review_sequences(sequences);
    END IF;
    FOREACH one IN ARRAY coalesce(new, '{}') LOOP
        IF one.waiting_for IS NOT NULL AND NOT one_batch THEN
            one.waiting_for := taskwell.waiting_for(one.id, one.tenant);
            one.next_run_at := CASE WHEN one.waiting_for IS NULL THEN one.next_run_at END;
        END IF;
        RETURN NEXT one;
    END LOOP;
END
$$;

-- The same, but it stores nothing if any is refused, or has the id of a different task. It then returns only those.
CREATE OR REPLACE FUNCTION taskwell.insert_all(expects timestamptz, tasks taskwell.new_task[])
RETURNS SETOF taskwell.inserted LANGUAGE plpgsql AS $$
DECLARE
    results taskwell.inserted[];
    refusals taskwell.inserted[];
BEGIN
    results := ARRAY(SELECT i FROM taskwell.insert_in_flow(now(), expects, tasks) i);
    IF (SELECT count(*) FROM unnest(results) r WHERE r.refusal IS NULL) < cardinality(tasks) THEN
        -- A draft that was refused may still repeat a stored task.
        refusals := ARRAY(
            SELECT r FROM unnest(results) r WHERE r.refusal IS NOT NULL
               AND NOT EXISTS (SELECT FROM taskwell.task t WHERE t.id = r.id AND t.tenant = r.tenant OFFSET 0)
            UNION ALL
            SELECT ('id_conflict', NULL, d.arrival, d.id, d.tenant, NULL, NULL, NULL, NULL, NULL, NULL, NULL)::taskwell.inserted
              FROM unnest(tasks) d JOIN taskwell.task t ON taskwell.same_id(t.id, d.id) AND t.tenant = d.tenant
             WHERE NOT taskwell.same_draft(t.draft, d.draft));
        IF refusals <> '{}' THEN
            RAISE SQLSTATE 'TW100';
        END IF;
    END IF;
    RETURN QUERY SELECT * FROM unnest(results);
EXCEPTION WHEN SQLSTATE 'TW100' THEN
    RETURN QUERY SELECT * FROM unnest(refusals);
END
$$;
