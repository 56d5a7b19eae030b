-- For each condition but `finished`, why a task can never meet it, or NULL. A failure is not relied on where the order
-- may exist after all.
CREATE OR REPLACE VIEW taskwell.verdict AS
SELECT t.id, t.tenant, t.state, t.result,
       CASE t.state WHEN 'Failed' THEN 'failed' WHEN 'Cancelled' THEN 'was cancelled' END AS against_succeeded,
       CASE WHEN t.state = 'Succeeded' THEN 'succeeded'
            WHEN t.state < 'Succeeded' THEN NULL
            WHEN t.contradicted THEN 'has its order after all, as a callback said'
            WHEN taskwell.rewind_since(t.rewinds_at_end, t.kind, t.target) IS NOT NULL
                 AND NOT taskwell.is_retried(t.id, t.tenant)
            THEN 'failed before a restore of the store, which may have lost its retry' END AS against_failed
  FROM taskwell.task t;

-- Each entry of `after`, with the task that it stands for. It holds once that has finished, unless there is a `doom`.
CREATE OR REPLACE VIEW taskwell.awaited AS
SELECT d.child, d.tenant, d.condition, d.named, d.stands_for, v.state, v.result,
       'task ' || to_json(d.stands_for) || ' ' || v.against AS doom
  FROM taskwell.dependency d, LATERAL (
       SELECT v.state, v.result,
              CASE d.condition WHEN 'succeeded' THEN v.against_succeeded WHEN 'failed' THEN v.against_failed END AS against
         FROM taskwell.verdict v WHERE v.id = d.stands_for AND v.tenant = d.tenant OFFSET 0) v;
