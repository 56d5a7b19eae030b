-- Takes up to `wanted` tasks from each level, starting at `since` so as to step over the dead index entries of
-- earlier claims. It leaves their records alone, and lists them in a row of the commit.
--
-- `newest` takes the last one instead. A `stray` lane is one that the caller has no settings for: its tasks are
-- taken, to be failed, only if no daemon ever had. `notify_allowed` says the same of a draft from SQL's webhook.
CREATE OR REPLACE FUNCTION taskwell.claim(
    lease_id bigint, commit_number bigint, demands taskwell.demand[])
RETURNS TABLE (n integer, head timestamptz, notify_allowed boolean, id text, tenant text, kind text, target text,
               state text, request_id text, draft text, parent text, relation text, announces text, key text,
               traceparent text, progress text, cancel_requested boolean,
               doubtful boolean, fence integer, runs integer, rewinds integer, created_at timestamptz,
               placed_at timestamptz, started_at timestamptz, deadline timestamptz, inputs text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    d taskwell.demand;
    claims smallint := 0;
BEGIN
    FOREACH d IN ARRAY demands LOOP
        IF d.stray THEN
            CONTINUE WHEN taskwell.was_allowed(d.tenant, d.kind, d.target);
        END IF;
        IF d.newest THEN
            SELECT max(q.due_at) INTO d.since FROM taskwell.ready q
             WHERE (q.tenant, q.kind, q.target, q.stage, q.priority) = (d.tenant, d.kind, d.target, d.stage, d.priority)
               AND q.due_at >= d.since;
        END IF;
        claims := claims + 1;

        RETURN QUERY
        WITH gone AS (
            DELETE FROM taskwell.ready r WHERE r.ctid = ANY (ARRAY(
                SELECT q.ctid FROM taskwell.ready q
                 WHERE (q.tenant, q.kind, q.target, q.stage, q.priority)
                     = (d.tenant, d.kind, d.target, d.stage, d.priority) AND q.due_at >= d.since
                 ORDER BY q.due_at LIMIT d.wanted FOR UPDATE SKIP LOCKED))
            RETURNING r.id, r.due_at
        ), taken AS (
            SELECT d.n, gone.due_at,
                   t.request_id IS NULL AND t.notify IS NOT NULL
                       AND taskwell.was_allowed(t.tenant, 'deliver', t.notify),
                   t.id, t.tenant, t.kind, t.target, 'Running', t.request_id, t.draft, t.parent,
                   t.relation::text, t.announces, t.key, t.traceparent, t.progress,
                   t.cancel_requested, t.doubtful, t.fence, t.runs, t.rewinds, t.created_at, t.placed_at,
                   coalesce(t.started_at, now()), t.deadline, CASE WHEN t.fills THEN taskwell.fillings(t.id, t.tenant, t.draft) END
              FROM gone, LATERAL (SELECT * FROM taskwell.task t WHERE t.id = gone.id AND t.tenant = d.tenant
                                  OFFSET 0) t
             WHERE t.finished_at IS NULL
        ), listed AS (
            INSERT INTO taskwell.lease_commit (lease, number, part, made_at, ids, tenants, placed, openings)
            SELECT lease_id, commit_number, claims, now(), array_agg(taken.id), array_agg(d.tenant),
                   array_agg(taken.placed_at), ARRAY[(d.kind, d.target, d.doubtful, d.opening)::taskwell.opening]
              FROM taken HAVING count(*) > 0
        )
        SELECT * FROM taken;
    END LOOP;
END
$$;
