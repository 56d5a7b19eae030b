-- Carries bulk actions forward. A worker asks for a batch of tasks, makes of each the request that a person would,
-- and brings the answers when it asks for the next. If it vanishes, another repeats its batch. That is safe: a
-- cancel and a retry can be repeated, and a resolve is stale once the task has moved on from the plan.

-- A bulk action, if it is this tenant's. NULL stands for all tenants.
CREATE OR REPLACE FUNCTION taskwell.bulk_of(bulk_id bigint, of_tenant text)
RETURNS taskwell.bulk LANGUAGE sql STABLE AS $$
    SELECT * FROM taskwell.bulk b
     WHERE b.id = bulk_id AND (of_tenant IS NULL OR b.tenant = of_tenant) AND (b.kept_until > now() OR b.state = 'running')
$$;

-- False if the store went back in time since the plan: it may have forgotten what was done.
CREATE OR REPLACE FUNCTION taskwell.start_bulk(bulk_id bigint, of_tenant text, by_actor text, with_note text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    bulk CONSTANT taskwell.bulk := taskwell.bulk_of(bulk_id, of_tenant);
BEGIN
    IF bulk.rewinds <> taskwell.rewinds() THEN
        RETURN false;
    END IF;
    UPDATE taskwell.bulk b SET state = 'running', actor = by_actor, note = coalesce(with_note, b.note),
           kept_until = now() + interval '7 days'
     WHERE b.id = bulk.id AND b.state IN ('planned', 'stopped');
    RETURN true;
END
$$;

CREATE OR REPLACE FUNCTION taskwell.stop_bulk(bulk_id bigint, of_tenant text)
RETURNS boolean LANGUAGE sql AS $$
    UPDATE taskwell.bulk b SET state = 'stopped'
     WHERE b.id = (taskwell.bulk_of(bulk_id, of_tenant)).id AND b.state = 'running';
    SELECT true;
$$;

-- Takes the next batch of the running action that has waited longest. With none, it deletes an old one.
CREATE OR REPLACE FUNCTION taskwell.take_bulk_batch(lease bigint, most integer)
RETURNS TABLE (bulk bigint, action text, force boolean, actor text, note text, n integer, id text, tenant text,
               attempt bigint, is_there boolean, has_moved boolean) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    hold CONSTANT interval := '10 s';
    chosen taskwell.bulk;
BEGIN
    FOR chosen IN SELECT * FROM taskwell.bulk b
                   WHERE b.state = 'running'
                     AND (coalesce(b.holder, lease) = lease OR b.held_until NOT BETWEEN now() AND now() + 2 * hold)
                   ORDER BY b.held_until NULLS FIRST LIMIT 10 FOR UPDATE SKIP LOCKED LOOP
        IF chosen.rewinds <> taskwell.rewinds() THEN
            UPDATE taskwell.bulk b SET state = 'stopped', holder = NULL WHERE b.id = chosen.id;
            CONTINUE;
        END IF;
        RETURN QUERY
        WITH batch AS (
            UPDATE taskwell.bulk_task i
               SET taken = true, repeated = i.repeated OR i.taken,
                   runs = (SELECT t.runs FROM taskwell.task t
                            WHERE t.id = i.id AND t.tenant = i.tenant AND (t.created_at = i.created_at) IS TRUE)
             WHERE i.ctid = ANY (ARRAY(SELECT i.ctid FROM taskwell.bulk_task i
                                        WHERE i.bulk = chosen.id AND i.outcome = 'pending'
                                        ORDER BY i.postponed_at IS NOT NULL, i.n LIMIT most))
            RETURNING i.*)
        SELECT chosen.id, chosen.action, chosen.force, chosen.actor, chosen.note, i.n, i.id, i.tenant, i.attempt,
               i.runs IS NOT NULL,
               chosen.action NOT IN ('cancel', 'retry') AND i.attempt IS NULL AND EXISTS (
                   SELECT FROM taskwell.task t
                    WHERE t.id = i.id AND t.tenant = i.tenant AND t.state = 'Unknown' AND t.fence <> i.fence OFFSET 0)
          FROM batch i ORDER BY i.n;
        IF FOUND THEN
            UPDATE taskwell.bulk b SET holder = lease, held_until = now() + hold WHERE b.id = chosen.id;
            RETURN;
        END IF;
        UPDATE taskwell.bulk b SET state = 'done', holder = NULL WHERE b.id = chosen.id;
    END LOOP;

    WITH old AS (
        DELETE FROM taskwell.bulk b WHERE b.id = (
            SELECT b.id FROM taskwell.bulk b WHERE b.kept_until < now() AND b.state <> 'running'
             LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING b.id)
    DELETE FROM taskwell.bulk_task i WHERE i.bulk = (SELECT old.id FROM old);
END
$$;

-- Notes what came of a batch, and lets go of the action. A task with no answer stays `taken`.
CREATE OR REPLACE FUNCTION taskwell.note_bulk_batch(lease bigint, bulk_id bigint, answers taskwell.bulk_answer[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    bulk_action taskwell.bulk;
    answer taskwell.bulk_answer;
    item taskwell.bulk_task;
    task taskwell.task;
BEGIN
    SELECT * INTO bulk_action FROM taskwell.bulk b WHERE b.id = bulk_id FOR UPDATE;
    FOREACH answer IN ARRAY answers LOOP
        SELECT * INTO item FROM taskwell.bulk_task i WHERE i.bulk = bulk_id AND i.n = answer.n;
        CONTINUE WHEN NOT FOUND OR item.outcome <> 'pending';
        SELECT * INTO task FROM taskwell.task t WHERE t.id = item.id AND t.tenant = item.tenant;
        item.outcome := taskwell.bulk_outcome(bulk_action, item, answer.code, task);
        UPDATE taskwell.bulk_task i
           SET outcome = item.outcome, taken = false,
               postponed_at = coalesce(i.postponed_at, CASE WHEN answer.code = 'not_unknown' THEN now() END),
               code = CASE WHEN item.outcome IN ('skipped', 'refused') THEN answer.code END,
               detail = CASE WHEN item.outcome = 'refused' THEN taskwell.without_ids(answer.detail, i.id) END
         WHERE i.bulk = bulk_id AND i.n = answer.n;
    END LOOP;
    UPDATE taskwell.bulk b SET holder = NULL, held_until = now() WHERE b.id = bulk_id AND b.holder = lease;
END
$$;

-- A refusal's text, such that tasks which were refused alike are counted together.
CREATE OR REPLACE FUNCTION taskwell.without_ids(detail text, id text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(regexp_replace(replace(detail, 'task "' || id || '"', 'the task'),
                                         'runs if ".*"', 'runs if it'), 'task ".*"', 'another task')
$$;

-- The code `again` says that the request was not made, and `retried` that the retry was there already.
CREATE OR REPLACE FUNCTION taskwell.bulk_outcome(b taskwell.bulk, i taskwell.bulk_task, code text, t taskwell.task)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN code IS NULL
        THEN CASE WHEN b.action = 'cancel' AND (t.state IN ('Succeeded', 'Failed') OR t.finished_at < b.created_at)
                  THEN 'too_late' ELSE 'done' END
        WHEN code = 'again' THEN 'pending'
        WHEN code = 'retried' THEN CASE WHEN i.repeated THEN 'done' ELSE 'skipped' END
        WHEN code = 'not_unknown' AND (b.action, t.reason) IN (('abandon', 'abandoned'), ('reject', 'rejected')) THEN 'done'
        WHEN code IN ('not_unknown', 'stale') AND i.repeated THEN 'unsure'
        WHEN code = 'not_unknown' AND t.finished_at IS NOT NULL THEN 'too_late'
        -- A delivery in doubt is Running while its supplier is being asked.
        WHEN code = 'not_unknown' AND t.kind = 'deliver' AND t.state <> 'Queued'
             AND coalesce(i.postponed_at, now()) > now() - interval '30 s' THEN 'pending'
        WHEN NOT b.named AND (code = 'stale' OR (code = 'unsafe' AND b.action = 'retry')) THEN 'skipped'
        ELSE 'refused' END
$$;
