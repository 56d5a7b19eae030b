-- All that follows when tasks end: their notices, their dependents, the next of their sequences, and the note that
-- they were late. Returns news().
CREATE OR REPLACE FUNCTION taskwell.follow(endings taskwell.ending[])
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    weighed_at_once CONSTANT integer := 200; -- more would hold up the others that share this commit
    e taskwell.ending;
    notices taskwell.new_task[];
    parents taskwell.bookmark[];
    sequences taskwell.named[];
    late taskwell.late_finish[];
    maybe_blocked boolean := false;
    had_deadline boolean := false;
    passed_turns boolean := false;
BEGIN
    FOREACH e IN ARRAY endings LOOP
        IF e.notify IS NOT NULL THEN
            notices := notices || taskwell.notice_of(e);
        END IF;
        IF e.followed THEN
            parents := parents || (taskwell.first_try(e.id), e.tenant, '')::taskwell.bookmark;
        END IF;
        IF e.sequence IS NOT NULL THEN
            sequences := sequences || (e.sequence, e.tenant)::taskwell.named;
        END IF;
        IF e.created_at < now() - taskwell.lateness() THEN
            late := late || (now(), e.created_at, e.tenant)::taskwell.late_finish;
        END IF;
        maybe_blocked := maybe_blocked OR e.maybe_blocked;
        had_deadline := had_deadline OR e.deadline IS NOT NULL;
    END LOOP;

    IF late IS NOT NULL THEN
        PERFORM taskwell.note_late_finishes(late);
    END IF;
    IF maybe_blocked THEN
        DELETE FROM taskwell.blocked b USING unnest(endings) k WHERE taskwell.same_id(b.id, k.id) AND b.tenant = k.tenant;
    END IF;
    IF had_deadline THEN
        DELETE FROM taskwell.expiry x USING unnest(endings) k
         WHERE x.deadline = ANY (ARRAY[k.deadline]) AND x.tenant = k.tenant AND x.id = k.id;
    END IF;
    IF notices IS NOT NULL THEN
        PERFORM taskwell.insert(now(), true, NULL, notices);
    END IF;
    IF parents IS NOT NULL THEN
        PERFORM taskwell.weigh_quietly(taskwell.dependents(parents, weighed_at_once), false);
    END IF;
    IF sequences IS NOT NULL THEN
        passed_turns := taskwell.pass_turns(sequences);
    END IF;
    IF passed_turns OR num_nonnulls(notices, parents) > 0 THEN
        RETURN QUERY SELECT * FROM taskwell.news();
    END IF;
END
$$;

-- The delivery that tells a finished task's `notify` webhook. It has no payload: the worker that runs it renders the
-- finished task, which never changes and is kept as long as its notice.
-- The key covers when that task was made, or a receiver would take the notice of a reused id for a repeat.
CREATE OR REPLACE FUNCTION taskwell.notice_of(e taskwell.ending)
RETURNS taskwell.new_task LANGUAGE plpgsql STABLE AS $$
DECLARE
    notice taskwell.new_task;
BEGIN
    notice.id := e.id || '~notify';
    notice.tenant := e.tenant;
    notice.kind := 'deliver';
    notice.target := e.notify;
    notice.state := 'Queued';
    notice.draft := format('{"id":%s,"kind":"deliver","to":%s}', to_json(notice.id), to_json(e.notify));
    notice.request_id := e.request_id;
    notice.traceparent := e.traceparent;
    notice.priority := 0;
    notice.delay_us := 0;
    notice.relation := 'notice';
    notice.parent := e.id;
    notice.announces := e.id;
    notice.key := left(encode(sha256(convert_to(
        json_build_array(e.tenant, notice.id, e.notify, extract(epoch FROM e.created_at))::text, 'UTF8')), 'hex'), 32);
    RETURN notice;
END
$$;

-- What this transaction has left for a worker to do, in the words of notifications: each level that it has added to,
-- and an empty text if it has asked for a review. Its own worker need not wait to be told.
CREATE OR REPLACE FUNCTION taskwell.news()
RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT taskwell.level_text(q.stage, q.priority, min(q.due_at), q.tenant, q.kind, q.target)
      FROM taskwell.ready q WHERE q.xid = pg_current_xact_id()
     GROUP BY q.stage, q.priority, q.tenant, q.kind, q.target
    UNION ALL
    SELECT '' WHERE current_setting('taskwell.reviews', true) = 'yes';
END
$$;
