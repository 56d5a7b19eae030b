-- Ends jobs whose first run is reported as Succeeded under the token that holds them. That leaves the kind nothing to
-- decide, so nobody has read them. The progress is in the form of job_history_write().
--
-- Each job that has ended gets a row with its `request_id`, and then one with `cancel_requested`. Then comes any `news`.
CREATE OR REPLACE FUNCTION taskwell.succeed_jobs(lease_id bigint, commit_number bigint, successes taskwell.job_success[])
RETURNS TABLE (n integer, news text, request_id text, cancel_requested boolean) LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH gone AS (
        DELETE FROM taskwell.held h USING unnest(successes) j
         WHERE taskwell.same_id(h.id, j.id) AND h.tenant = j.tenant AND h.queue = j.queue AND h.token = j.token
           AND h.fence = 0
        RETURNING j.n, h.id, h.tenant, h.request_id,
                  (j.n, h.id, h.tenant, h.placed_at, h.fence, 'Succeeded', h.taken_at,
                   concat('{"run":{', h.run, ',"end":"succeeded","took":',
                          greatest(date_part('epoch', now() - h.taken_at) * 1e6, 0)::bigint,
                          ',"progress":' || coalesce(j.progress, h.progress), '}}'),
                   j.result, NULL, NULL, NULL, false, NULL, NULL)::taskwell.step AS step
    ), noted AS ( -- as in move_jobs()
        INSERT INTO taskwell.lease_commit (lease, number, part, made_at, left_ids, left_tenants)
        SELECT lease_id, commit_number, -3, now(), array_agg(g.id), array_agg(g.tenant) FROM gone g HAVING count(*) > 0)
    SELECT g.n, NULL, g.request_id, NULL FROM gone g
    UNION ALL
    SELECT f.n, f.news, NULL, f.cancel_requested FROM taskwell.finish(ARRAY(SELECT g.step FROM gone g)) f;
END
$$;
